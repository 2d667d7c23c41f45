package envelope

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// MaxRepeats bounds how often one line may say that something happened.
const MaxRepeats = 1000

var (
	rfc5424 = regexp.MustCompile(`^<\d{1,3}>1 (\S+) \S+ (\S+) (\S+) \S+ (?:-|(?:\[(?:[^\]\\]|\\.)*\])+)(?: \x{FEFF}?|$)`)
	// syslogStamp fits the times of syslog daemons, and of each of journalctl's short outputs.
	syslogStamp = regexp.MustCompile(`^(?:<\d{1,3}>)?(` + strings.Join([]string{
		`\pL{3,5}\.? +\d\d? \d\d:\d\d:\d\d(?:\.\d+)?`,
		`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\S*`,
		`\pL{2,4}\.? \d{4}-\d\d-\d\d \d\d:\d\d:\d\d \S+`,
		`\pL{3} \pL{3} +\d\d? \d\d:\d\d:\d\d \d{4}`,
		`\d{10}\.\d+`,
		`\[ *\d+\.\d+(?: <[^>]*>)? *\]`,
	}, "|") + `) `)
)

// maxStamp bytes of a line are looked at for its time.
const maxStamp = 48

// openSyslog reads: time, perhaps a host and a level, program[pid]: message.
func openSyslog(line *Line) bool {
	text := line.Message
	if strings.HasPrefix(text, "<") {
		if found := rfc5424.FindStringSubmatch(text); found != nil {
			line.Stamp = found[1]
			line.Program = found[2]
			line.PID = found[3]
			line.Message = text[len(found[0]):]
			return true
		}
	}
	found := syslogStamp.FindStringSubmatch(text[:min(len(text), maxStamp)])
	if found == nil {
		return false
	}
	rest := text[len(found[0]):]
	source, message, hasProgram := strings.Cut(rest, ": ")
	if !hasProgram || strings.Count(source, " ") > 2 {
		_, message, _ = strings.Cut(rest, " ") // syslog's own words, after the host
		source = "syslog"
		if !strings.HasPrefix(message, "last message") {
			return false
		}
	}
	if !strings.HasPrefix(found[1], "[") { // which counts from the boot, and so is no time
		line.Stamp = found[1]
	}
	program, pid, _ := strings.Cut(source[strings.LastIndexByte(source, ' ')+1:], "[")
	line.Program = program
	line.PID = strings.TrimSuffix(pid, "]")
	line.Message = message
	return true
}

// unfold reads the two ways in which syslog daemons fold a repeated message.
func (o *Opener) unfold(line *Line) (err error) {
	if rest, folded := strings.CutPrefix(line.Message, "message repeated "); folded {
		times, inner, _ := strings.Cut(rest, " times: [")
		line.Message = strings.TrimSuffix(inner, "]")
		line.Repeats, err = ParseRepeats(times)
		return err
	}
	rest, folded := strings.CutPrefix(line.Message, "last message repeated ")
	if !folded || !strings.HasPrefix(line.Program, "syslog") {
		o.previous = *line
		return nil
	}
	times, _, _ := strings.Cut(rest, " ")
	line.Program = o.previous.Program
	line.PID = o.previous.PID
	line.Message = o.previous.Message
	line.Repeats, err = ParseRepeats(times)
	return err
}

// ParseRepeats reads how often a line says that something happened.
func ParseRepeats(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > MaxRepeats {
		return 0, fmt.Errorf("the message is not repeated 1 to %d times: %.20q", MaxRepeats, text)
	}
	return n, nil
}
