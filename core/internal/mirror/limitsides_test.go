package mirror

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

func TestTheLimitOnASync(t *testing.T) {
	// This takes no memory and cannot be read, so what is let through fails before it fills a disk.
	unreadable, err := syscall.Mmap(-1, 0, maxReport+1, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	must(t, err)
	defer func() { must(t, syscall.Munmap(unreadable)) }()
	m, s, _ := filled(t)
	bothsides.Refused(t, maxReport, func(n int) error {
		s.Exec = func(_ context.Context, _ *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
			_, err := stdio.Stdout.Write(unreadable[:n])
			return nil, err
		}
		if err := m.Pull(t.Context(), s); !errors.Is(err, syscall.EFAULT) {
			return fmt.Errorf("not written: %w", err)
		}
		return nil
	}, "64 GiB", "have git ignore")
}

func TestTheLimitOnTheSizeThatAFileClaims(t *testing.T) {
	bothsides.Cut(t, maxReport, func(n int) bool {
		return errors.Is(report{bufio.NewReader(strings.NewReader(fmt.Sprintln(n)))}.content(io.Discard, maxReport), errGarbled)
	})
}

func TestTheLimitOnTheListOfChanges(t *testing.T) {
	const each = maxLine / 2
	entry := func(size int) string { return ":100644 000000 a b " + strings.Repeat("D", size-20) + "\x00f\x00" }
	usual := entry(each)
	bothsides.Refused(t, maxListing, func(n int) error {
		parts := []io.Reader{strings.NewReader("files " + strings.Repeat("a", 40) + "\n")}
		for range n/each - 1 {
			parts = append(parts, strings.NewReader(usual))
		}
		parts = append(parts, strings.NewReader(entry(each+n%each)+"\x00"))
		_, _, err := report{bufio.NewReaderSize(io.MultiReader(parts...), maxLine)}.section("files", "")
		return err
	}, "256 MiB", "have git ignore")
}
