package server

import (
	"sync"
	"syscall"
	"time"
)

const (
	// watchPause is the least time between two looks. With many processes it grows, so
	// that the watch takes a tenth of a processor at most.
	watchPause = 50 * time.Millisecond
	watchRest  = 9
	// longestPause keeps a look that was starved of the processor from putting the next off.
	longestPause = time.Second
)

// watch stands in for a cgroup by looking at the processes, so it acts a moment late.
type watch struct {
	Watched
	family *family

	mu   sync.Mutex
	seen shortages
}

func startWatch(limits Watched, family *family) *watch {
	w := &watch{Watched: limits, family: family}
	if limits != (Watched{}) {
		go func() {
			for {
				began := time.Now()
				w.look()
				time.Sleep(min(max(watchPause, watchRest*time.Since(began)), longestPause))
			}
		}()
	}
	return w
}

// count looks once more, since a command that was refused a process may end at once.
func (w *watch) count() shortages {
	if w.Processes > 0 {
		w.look()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen
}

func (w *watch) look() {
	w.mu.Lock()
	defer w.mu.Unlock()
	everyone := func(process) bool { return true }
	all := descendants(everyone)
	if w.Processes > 0 {
		threads := threadsOf(all)
		if threads+1 >= w.Processes { // The one that was refused may have left.
			w.seen.processes++
		}
		// RLIMIT_NPROC stops anyone but the host's root before this. The margin is for
		// processes that came and went while they were counted.
		if threads > 2*w.Processes {
			w.family.killAll(everyone)
			return
		}
	}
	// The quick measure counts what forked processes share many times over.
	if w.MemoryBytes > 0 && w.excess(all, residentBytes) != 0 {
		if largest := w.excess(all, proportionalBytes); largest != 0 && syscall.Kill(largest, syscall.SIGKILL) == nil {
			w.seen.memory++
		}
	}
}

// threadsOf adds the guest's own, as the kernel does.
func threadsOf(all []process) int64 {
	threads := int64(field(readStart("/proc/self/status"), "Threads:"))
	for _, p := range all {
		threads += int64(p.threads)
	}
	return threads
}

// excess returns the largest process if all together are above the limit, and otherwise 0.
func (w *watch) excess(all []process, measure func(pid int) int64) (largest int) {
	var total, most int64
	for _, p := range all {
		size := measure(p.pid)
		if total += size; size > most {
			largest, most = p.pid, size
		}
	}
	if total <= w.MemoryBytes {
		return 0
	}
	return largest
}

// residentBytes leaves out the pages of files, which the kernel can take back.
func residentBytes(pid int) int64 {
	return kilobytes(readProc(pid, "status"), "RssAnon:", "RssShmem:", "VmSwap:")
}

func proportionalBytes(pid int) int64 {
	rollup := readProc(pid, "smaps_rollup")
	if rollup == "" { // It has made itself undumpable.
		return residentBytes(pid)
	}
	return kilobytes(rollup, "Pss_Anon:", "Pss_Shmem:", "SwapPss:")
}

func kilobytes(text string, names ...string) (bytes int64) {
	for _, name := range names {
		bytes += int64(field(text, name)) << 10
	}
	return bytes
}
