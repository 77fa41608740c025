package core

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/hosthook"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/internal/tail"
)

const notifyTimeout = 2 * time.Minute

// notify tells the user of the end, whatever that was.
func (work *liveWork) notify(ctx context.Context) error {
	if work.backlog == nil || !isCommand(work.Notify) {
		return nil
	}
	if err := work.checkNotifyTrust(ctx); err != nil {
		return err
	}
	result := work.ledger.result
	summary, undone := result.headline()+"\n", 0
	for _, task := range result.Tasks {
		if !task.Done() {
			undone++
		}
		if !task.Done() || !task.Earlier {
			summary += printable.Line(task.summary(), 500) + "\n"
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, notifyTimeout, errors.New("it took more than two minutes"))
	defer cancel()
	said := tail.New(2 << 10)
	code, err := hosthook.Feed(ctx, work.backlog.project.Base(), work.Notify, []string{
		"SANDCASTLE_WORK_ID=" + result.WorkID, "SANDCASTLE_STATUS=" + string(result.Status), "SANDCASTLE_INTO=" + printable.Line(result.Into, 250),
		"SANDCASTLE_SUMMARY=" + result.headline(), "SANDCASTLE_DONE=" + strconv.Itoa(len(result.Tasks)-undone), "SANDCASTLE_NOT_DONE=" + strconv.Itoa(undone),
	}, strings.NewReader(summary), said)
	if err == nil && code != 0 {
		return errors.New(strings.TrimSpace(fmt.Sprintf("it exited with %d\n%s", code, said)))
	}
	return err
}
