package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/weir/weir/bench/internal/postgres"
	"github.com/weir/weir/bench/internal/proc"
)

// These tell the isolated copy of the benchmark where its programs are, and who started it.
const (
	binVariable  = "BENCH_PREPARED_BIN"
	userVariable = "BENCH_USER"
)

var errIsolatedRun = errors.New("the isolated run failed")

// prepareAndIsolate builds and installs, then runs the same command again in a
// network namespace of its own, where nothing can reach beyond loopback.
func (b *bench) prepareAndIsolate(ctx context.Context) (err error) {
	if b.bin, err = os.MkdirTemp("", "weir-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.bin)
	if err := b.prepare(ctx); err != nil {
		return err
	}

	again := proc.Command(ctx, []string{binVariable + "=" + b.bin, fmt.Sprint(userVariable, "=", b.user)}, "/proc/self/exe", os.Args[1:]...)
	again.Stdout, again.Stderr = os.Stdout, os.Stderr
	again.Cancel = func() error { return again.Process.Signal(os.Interrupt) }
	// As root of a new user namespace, any user may set up a network.
	again.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET
	again.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
	again.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	if attr := again.SysProcAttr; b.user == 0 {
		nobody := syscall.SysProcIDMap{ContainerID: postgres.Nobody, HostID: postgres.Nobody, Size: 1}
		attr.UidMappings, attr.GidMappings, attr.GidMappingsEnableSetgroups = append(attr.UidMappings, nobody), append(attr.GidMappings, nobody), true
	}
	if err := again.Start(); err != nil {
		if i := slices.IndexFunc(b.engines, func(e engine) bool { return e.offlineOnly }); i >= 0 {
			return fmt.Errorf("%s runs only in a network namespace, and none can be made (%w); leave it out of -engines", b.engines[i], err)
		}
		log.Printf("no network namespace can be made (%v); using the machine's loopback", err)
		return b.measure(ctx)
	}
	if err := again.Wait(); err != nil {
		return fmt.Errorf("%w: %w", errIsolatedRun, err)
	}
	return nil
}

// raiseLoopback is `ip link set lo up`: a new namespace begins with it down.
func raiseLoopback() error {
	if err := requireOffline(); err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return os.NewSyscallError("bringing loopback up", unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

// requireOffline fails if any interface but loopback is up. Some kernels put
// idle tunnel devices in every namespace; those carry nothing.
func requireOffline() error {
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("%s is set, but the network has the interface %s; unset it", binVariable, i.Name)
		}
	}
	return err
}
