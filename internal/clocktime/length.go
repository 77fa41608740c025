package clocktime

import (
	"strings"
	"time"
)

const mostDays = 100 * 365

// ParseLength reads a length of time as [time.ParseDuration] does, and days of 24 hours
// too, as in 7d or 1d12h. For a negative one, or any other text, it returns zero.
func ParseLength(text string) (length time.Duration, ok bool) {
	var days time.Duration
	if count, rest, found := strings.Cut(text, "d"); found {
		asHours, err := time.ParseDuration(count + "h")
		if err != nil || strings.Trim(count, "0123456789.") != "" || asHours > mostDays*time.Hour {
			return 0, false
		}
		days, text = 24*asHours, "0s"+rest
	}
	length, err := time.ParseDuration(text)
	if length += days; err != nil || length < days {
		return 0, false
	}
	return length, true
}
