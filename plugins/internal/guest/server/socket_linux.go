package server

import (
	"errors"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Package net would link libc, so sockets are files here.

const (
	socketFlags = unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK
	// acceptPause is the wait for the kernel to have descriptors or memory again.
	acceptPause = 50 * time.Millisecond
)

func newSocket(address netip.AddrPort) (fd int, place unix.Sockaddr, err error) {
	family := unix.AF_INET6
	place = &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
	if address.Addr().Is4() {
		family, place = unix.AF_INET, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	if fd, err = unix.Socket(family, unix.SOCK_STREAM|socketFlags, 0); err == nil {
		// Accepted sockets inherit it. Without it they are only slower.
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	}
	return fd, place, err
}

func listen(address netip.AddrPort) (*os.File, error) {
	fd, place, err := newSocket(address)
	if err != nil {
		return nil, err
	}
	// Or a port could not be opened again while its closed connections linger.
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
	if err = unix.Bind(fd, place); err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "listener"), nil
}

// accept waits for a connection, or for the listener to be closed.
func accept(listener *os.File) (*os.File, error) {
	raw, err := listener.SyscallConn()
	for err == nil {
		var fd int
		var refusal error
		err = raw.Read(func(listening uintptr) bool {
			fd, _, refusal = unix.Accept4(int(listening), socketFlags)
			return !errors.Is(refusal, unix.EAGAIN)
		})
		if err == nil && refusal == nil {
			return os.NewFile(uintptr(fd), "connection"), nil
		}
		if err == nil {
			time.Sleep(acceptPause)
		}
	}
	return nil, err
}

// dial begins to connect, which [awaitConnected] finishes.
func dial(address netip.AddrPort) (*os.File, error) {
	fd, place, err := newSocket(address)
	if err != nil {
		return nil, err
	}
	if err := unix.Connect(fd, place); err != nil && !errors.Is(err, unix.EINPROGRESS) {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "connection"), nil
}

func awaitConnected(socket *os.File) (refusal error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	err = raw.Write(func(fd uintptr) bool {
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, 0); ready <= 0 {
			return false
		}
		if errno, _ := unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_ERROR); errno != 0 {
			refusal = unix.Errno(errno)
		}
		return true
	})
	return errors.Join(err, refusal)
}

func portOf(socket *os.File) (port int) {
	control(socket, func(fd int) {
		switch place, _ := unix.Getsockname(fd); place := place.(type) {
		case *unix.SockaddrInet4:
			port = place.Port
		case *unix.SockaddrInet6:
			port = place.Port
		}
	})
	return port
}
