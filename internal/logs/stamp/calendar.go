package stamp

import "time"

const month = 31 * 24 * time.Hour

// Calendar gives years to the times of traditional syslog, alike for all the files of one run.
type Calendar struct {
	// Year is that of the first time. The default is the latest that is not in the future.
	Year  int
	first time.Time
}

// date returns the time in the local zone, going forward from the file's previous one.
func (c *Calendar) date(yearless, previous time.Time) time.Time {
	from := func(earliest time.Time) time.Time {
		for year := earliest.Year(); ; year++ {
			at := time.Date(year, yearless.Month(), yearless.Day(), yearless.Hour(), yearless.Minute(), yearless.Second(), yearless.Nanosecond(), time.Local)
			if !at.Before(earliest) {
				return at
			}
		}
	}
	switch {
	case !previous.IsZero():
		return from(previous.Add(-month))
	case !c.first.IsZero():
		return from(c.first.Add(-6 * month))
	case c.Year != 0:
		c.first = from(time.Date(c.Year, 1, 1, 0, 0, 0, 0, time.Local))
	default:
		c.first = from(time.Now().AddDate(-1, 0, 1))
	}
	return c.first
}
