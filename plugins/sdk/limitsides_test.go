package sdk

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

func TestTheLimitOnTheTextOfAnEvent(t *testing.T) {
	sent := func(event Event) (all []*pb.AgentEvent) {
		event.sendTo(func(e *pb.AgentEvent) { all = append(all, e) })
		return all
	}
	bothsides.Cut(t, wire.Chunk, func(n int) bool { return len(sent(Text{Text: strings.Repeat("x", n)})) > 1 })
	bothsides.Cut(t, wire.Chunk, func(n int) bool {
		return strings.Contains(sent(Notice{Text: strings.Repeat("x", n)})[0].GetNotice().GetText(), "[…]")
	})
}

func TestTheLimitOnTheStartOfStandardError(t *testing.T) {
	bothsides.Cut(t, noticeBudget, func(n int) bool {
		var shown strings.Builder
		w := newNoticeWriter(func(event Event) { shown.WriteString(event.(Notice).Text) })
		_, _ = w.Write([]byte(strings.Repeat("z", n-1)))
		_, _ = w.Write([]byte("Z"))
		w.flush()
		if text := shown.String(); strings.Count(text, "z") < n-1 || !strings.HasSuffix(text, "Z") {
			t.Errorf("the start or the end of %d bytes is lost", n)
		}
		return strings.Contains(shown.String(), "has passed 1 MiB")
	})
}

func TestTheLimitOnALine(t *testing.T) {
	bothsides.Cut(t, maxLine, func(n int) bool {
		var notice string
		var sizes []int
		w := &lineWriter{
			emit:  func(event Event) { notice = event.(Notice).Text },
			parse: func(line []byte) error { sizes = append(sizes, len(line)); return nil },
		}
		_, _ = w.Write([]byte(strings.Repeat("x", n) + "\nx\n"))
		skipped := strings.Contains(notice, "longer than 4 MiB")
		if want := map[bool][]int{false: {n, 1}, true: {1}}[skipped]; !slices.Equal(sizes, want) {
			t.Errorf("the lines have %v bytes, want %v", sizes, want)
		}
		return skipped
	})
}
