package core

import (
	"context"
	"fmt"
	"strconv"
)

// standstill counts the iterations in a row that have changed nothing.
type standstill struct {
	fingerprint string
	iterations  int
}

// stuck is asked before each iteration whether to give up instead. It looks at the
// worktree only while that could still save an iteration.
func (a *agent) stuck(ctx context.Context, still *standstill) bool {
	r, result := a.request, a.log.result
	limit, left := *r.MaxUnchanged, r.MaxIterations-len(result.Iterations)
	if limit == 0 || still.iterations+left < limit || still.fingerprint == "" && left <= limit {
		return false
	}
	fingerprint, err := a.sandbox.worktree.tree.Fingerprint(r.collecting(ctx))
	if err != nil {
		a.log.warn(fmt.Sprintf("--max-unchanged cannot tell whether anything has changed: %v", err))
	}
	if err != nil || fingerprint != still.fingerprint {
		*still = standstill{fingerprint: fingerprint}
		return false
	}
	if still.iterations++; still.iterations < limit {
		return false
	}
	result.Limit = &Limit{Name: LimitMaxUnchanged, Setting: strconv.Itoa(limit)}
	a.log.warn((&LimitError{Limit: *result.Limit, Reason: "that many iterations in a row changed no commit and no file"}).Error())
	return true
}
