package script

import "golang.org/x/sys/windows"

func mapMemory(size int) ([]byte, error) {
	start, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return bytesAt(start, size), nil
}

func forbidMemory(memory []byte) error {
	var before uint32
	return windows.VirtualProtect(addressOf(memory), uintptr(len(memory)), windows.PAGE_NOACCESS, &before)
}

func unmapMemory(memory []byte) error {
	return windows.VirtualFree(addressOf(memory), 0, windows.MEM_RELEASE)
}
