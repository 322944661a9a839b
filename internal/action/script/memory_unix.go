//go:build unix

package script

import "golang.org/x/sys/unix"

func mapMemory(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
}

func forbidMemory(memory []byte) error { return unix.Mprotect(memory, unix.PROT_NONE) }

func unmapMemory(memory []byte) error { return unix.Munmap(memory) }
