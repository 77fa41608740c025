// Package clocktime reads and writes times as a person would.
package clocktime

import (
	"errors"
	"strings"
	"time"
)

var errForm = errors.New(`give a time of day such as 07:00, or a date and time such as "2030-01-31 07:00"`)

// Parse reads a time of day, which means the next time that the clock in now's zone
// shows it, or a date and time, with or without a zone.
func Parse(text string, now time.Time) (time.Time, error) {
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, clock := range []string{"15:04", "15:04:05"} {
		if t, err := time.Parse(clock, text); err == nil {
			year, month, day := now.Date()
			for ; ; day++ {
				if next := showing(time.Date(year, month, day, t.Hour(), t.Minute(), t.Second(), 0, time.UTC), now); next.After(now) {
					return next, nil
				}
			}
		}
		if t, err := time.Parse(time.DateOnly+"T"+clock, text); err == nil {
			return showing(t, now), nil
		}
		if t, err := time.Parse(time.DateOnly+"T"+clock+"Z07:00", text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errForm
}

// showing finds when the clock in now's zone shows what face does in UTC. If it does
// so twice, that is the first time after now; if never, when it jumps past.
func showing(face, now time.Time) time.Time {
	var found, guess time.Time
	for _, near := range []time.Time{face.Add(-24 * time.Hour), face.Add(24 * time.Hour)} {
		_, offset := near.In(now.Location()).Zone()
		guess = face.Add(-time.Duration(offset) * time.Second).In(now.Location())
		if _, then := guess.Zone(); then == offset && !found.After(now) {
			found = guess
		}
	}
	if found.IsZero() {
		_, found = guess.ZoneBounds()
	}
	return found
}

// Format writes t in now's zone, with its date if that is not plain.
func Format(t, now time.Time) string {
	if ahead := t.Sub(now); ahead > -time.Minute && ahead < 20*time.Hour {
		return t.In(now.Location()).Format("15:04")
	}
	return t.In(now.Location()).Format("2006-01-02 15:04")
}
