package lines

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

// mangle carries one direction, and does to lines all that a service may.
func mangle(from, to *Link, random *rand.Rand) {
	source, sink := io.Pipe()
	defer sink.Close()
	go to.Receive(source, func(bool) {}, func([]byte) {}) //nolint:errcheck // It ends with the pipe.
	var log [][]byte
	for last := false; !last; {
		from.Wait()
		var text []byte
		text, last = from.Take()
		log = append(log, text)
		switch random.IntN(10) {
		case 0:
			text = nil
		case 1:
			text = text[:random.IntN(len(text))]
		case 2:
			text = append(bytes.Clone(text), log[random.IntN(len(log))]...)
		case 3:
			text = append([]byte("a <warning> from the shell\n"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
		case 4:
			text = bytes.Clone(text)
			text[random.IntN(len(text))] ^= 1
		}
		_, _ = sink.Write(text)
	}
}

func TestBytesSurviveAnyChannel(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		seed := rapid.Uint64().Draw(r, "seed")
		sizes := rapid.SliceOfN(rapid.IntRange(0, 3*maxData), 1, 12).Draw(r, "sizes")
		synctest.Test(t, func(t *testing.T) {
			host, guest := New(Host, time.Minute), New(Guest, time.Minute)
			defer host.Close()
			defer guest.Close()
			defer time.AfterFunc(time.Hour, func() { host.Close() }).Stop()
			go mangle(host, guest, rand.New(rand.NewPCG(seed, 1)))
			go mangle(guest, host, rand.New(rand.NewPCG(seed, 2)))
			go io.Copy(guest, guest) //nolint:errcheck // It ends with the link.
			noise := rand.NewChaCha8([32]byte{})
			for _, size := range sizes {
				sent, got := make([]byte, size), make([]byte, size)
				_, _ = noise.Read(sent)
				_, _ = host.Write(sent)
				if _, err := io.ReadFull(host, got); err != nil || !bytes.Equal(got, sent) {
					t.Fatalf("seed %d, sizes %v: the echo differs: %v", seed, sizes, err)
				}
			}
		})
	})
}

func TestAnEchoIsNoAnswer(t *testing.T) {
	host := New(Host, time.Minute)
	defer host.Close()
	_, _ = host.Write(make([]byte, 2*MaxBatch))
	text, _ := host.Take()
	if len(text) > MaxBatch {
		t.Errorf("a batch has %d bytes", len(text))
	}
	var said []byte
	_ = host.Receive(strings.NewReader(string(text)+"sudo: not found"), func(bool) { t.Error("it heard itself") }, func(text []byte) { said = append(said, text...) })
	if string(said) != "sudo: not found" {
		t.Errorf("the other text was %.100q", said)
	}
}

func TestGuestOutlastsAnIdleHostButNotADeadOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const patience, lives = time.Minute, time.Hour
		in, feed := io.Pipe()
		defer feed.Close()
		host, guest := New(Host, patience), Over(in, io.Discard, patience)
		defer host.Close()
		began := time.Now()
		go func() {
			for host.Wait(); time.Since(began) < lives; host.Wait() {
				text, _ := host.Take()
				_, _ = feed.Write(text)
			}
		}()
		_, err := guest.Read(make([]byte, 1))
		if lasted := time.Since(began); !errors.Is(err, io.EOF) || lasted < lives || lasted > lives+patience {
			t.Errorf("it lasted %v: %v", lasted, err)
		}
	})
}
