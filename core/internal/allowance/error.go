package allowance

import (
	"fmt"
	"strconv"
	"strings"
)

// Name is a limit's flag, without the dashes.
type Name string

// The limits.
const (
	MaxCost      Name = "max-cost"
	MaxTokens    Name = "max-tokens"
	Timeout      Name = "timeout"
	Until        Name = "until"
	MaxUnchanged Name = "max-unchanged"
)

// Limit is a limit that has been reached.
type Limit struct {
	Name Name `json:"name"`
	// Setting is its value, as the flag would take it.
	Setting string `json:"setting"`
}

// Error is work that a limit has stopped.
type Error struct {
	Limit
	Reason string
}

func (e *Error) Error() string {
	return fmt.Sprintf("stopped by --%s %s (%s in the config): %s", e.Name, e.Setting, strings.ReplaceAll(string(e.Name), "-", "_"), e.Reason)
}

func number(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
