package clocktime

import (
	"testing"
	"time"
	_ "time/tzdata"
)

func TestParse(t *testing.T) {
	for _, c := range []struct{ zone, now, text, want string }{
		{"UTC", "2030-01-31T23:00:00Z", "07:00", "2030-02-01T07:00:00Z"},
		{"UTC", "2030-01-31T06:59:59Z", " 7:00", "2030-01-31T07:00:00Z"},
		{"UTC", "2030-01-31T07:00:00Z", "07:00", "2030-02-01T07:00:00Z"},
		{"Asia/Tokyo", "2030-01-31T21:00:00Z", "07:00:30", "2030-02-01T07:00:30+09:00"},
		// The night is an hour shorter, and then an hour longer.
		{"Europe/Berlin", "2026-03-28T23:00:00+01:00", "07:00", "2026-03-29T07:00:00+02:00"},
		{"Europe/Berlin", "2026-10-24T23:00:00+02:00", "07:00", "2026-10-25T07:00:00+01:00"},
		// The clock never shows it.
		{"Europe/Berlin", "2026-03-28T23:00:00+01:00", "02:30", "2026-03-29T03:00:00+02:00"},
		{"America/New_York", "2026-03-07T23:00:00-05:00", "02:30", "2026-03-08T03:00:00-04:00"},
		// The clock shows it twice.
		{"America/New_York", "2026-10-31T23:00:00-04:00", "01:30", "2026-11-01T01:30:00-04:00"},
		{"America/New_York", "2026-11-01T01:45:00-04:00", "01:30", "2026-11-01T01:30:00-05:00"},
		{"Europe/Berlin", "2026-01-01T00:00:00Z", "2026-07-01 07:00", "2026-07-01T07:00:00+02:00"},
		{"Europe/Berlin", "2026-01-01T00:00:00Z", "2020-01-01t07:00:05", "2020-01-01T07:00:05+01:00"},
		{"Europe/Berlin", "2026-01-01T00:00:00Z", "2026-07-01T07:00Z", "2026-07-01T07:00:00Z"},
		{"UTC", "2026-01-01T00:00:00Z", "2026-07-01 07:00:00-03:00", "2026-07-01T07:00:00-03:00"},
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		now, _ := time.Parse(time.RFC3339, c.now)
		if got, err := Parse(c.text, now.In(zone)); err != nil || got.Format(time.RFC3339) != c.want {
			t.Errorf("%q at %s in %s: got %v (%v), want %s", c.text, c.now, c.zone, got, err, c.want)
		}
	}
	for _, text := range []string{"", "7", "24:00", "07:60", "7:00 pm", "2026-07-01", "2026-02-30 07:00", "tomorrow"} {
		if got, err := Parse(text, time.Now()); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}
