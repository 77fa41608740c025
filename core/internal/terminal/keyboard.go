package terminal

import (
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// keyboard reads only when there is something to read, so that it can be stopped.
// A read left waiting would swallow the next thing that the user types.
type keyboard struct {
	file    *os.File
	reading sync.Mutex
	stopped atomic.Bool
}

func (k *keyboard) Read(p []byte) (int, error) {
	fd := descriptor(k.file)
	if fd < 0 || fd >= unix.FD_SETSIZE {
		return k.file.Read(p)
	}
	for {
		// On macOS, poll does not work on terminals.
		var ready unix.FdSet
		ready.Set(fd)
		n, err := unix.Select(fd+1, &ready, nil, nil, &unix.Timeval{Usec: 50_000})
		if err != nil && !errors.Is(err, unix.EINTR) {
			return 0, err
		}
		if n > 0 || k.stopped.Load() {
			return k.take(p)
		}
	}
}

func (k *keyboard) take(p []byte) (int, error) {
	k.reading.Lock()
	defer k.reading.Unlock()
	if k.stopped.Load() {
		return 0, io.EOF
	}
	return k.file.Read(p)
}

func (k *keyboard) stop() {
	k.reading.Lock()
	defer k.reading.Unlock()
	k.stopped.Store(true)
}
