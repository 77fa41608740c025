package core

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/hosthook"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/internal/tail"
)

const notifyTimeout = 2 * time.Minute

// checkNotifyTrust lets Trust cover the command's scripts only as they were when the config
// was read, since tasks may land on the user's own branch.
func (n *night) checkNotifyTrust(ctx context.Context) error {
	if n.Notify == "" || n.Notify != n.configuredNotify.command {
		return nil
	}
	p := n.backlog.project
	power := runningPower(p.Base(), n.Notify)
	if n.Run.Trust && power == n.configuredNotify.power {
		return nil
	}
	return requireTrust(ctx, p, []string{power})
}

// notifyPowers is what the user has yet to agree to of a profile's notify command.
func (c *Config) notifyPowers(ctx context.Context, profile string) ([]string, error) {
	options, err := c.WorkOptions(profile)
	if err != nil || options.Notify == "" {
		return nil, err
	}
	p, err := project.Find(ctx, c.dir)
	if err != nil {
		return nil, err
	}
	return withoutTrusted(ctx, p, []string{options.configuredNotify.power})
}

// notify tells the user of the end, whatever that was.
func (n *night) notify(ctx context.Context) error {
	if n.backlog == nil || !isCommand(n.Notify) {
		return nil
	}
	if err := n.checkNotifyTrust(ctx); err != nil {
		return err
	}
	result := n.ledger.result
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
	code, err := hosthook.Feed(ctx, n.backlog.project.Base(), n.Notify, []string{
		"SANDCASTLE_WORK_ID=" + result.WorkID, "SANDCASTLE_STATUS=" + string(result.Status), "SANDCASTLE_INTO=" + printable.Line(result.Into, 250),
		"SANDCASTLE_SUMMARY=" + result.headline(), "SANDCASTLE_DONE=" + strconv.Itoa(len(result.Tasks)-undone), "SANDCASTLE_NOT_DONE=" + strconv.Itoa(undone),
	}, strings.NewReader(summary), said)
	if err == nil && code != 0 {
		return errors.New(strings.TrimSpace(fmt.Sprintf("it exited with %d\n%s", code, said)))
	}
	return err
}
