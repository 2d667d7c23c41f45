package logs

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/iplock/iplock/internal/decision"
)

// maxRepeats bounds "message repeated N times".
const maxRepeats = 1000

// step is what a line says of its connection.
type step uint8

const (
	noStep       step = iota
	unknownUser       // it can only end in failure
	pamFailure        // of keyboard-interactive, which a line with failedPrompt may repeat
	failedPrompt      // keyboard-interactive
	failedPassword
	gaveUp // it ended after naming a user
	accepted
)

type sshLine struct {
	step      step
	pid, port string
	repeats   int
}

// sshd reads syslog lines, with the traditional or an ISO time.
type sshd struct {
	years *calendar
	stamp string
	time  time.Time
}

var errNotSyslog = errors.New("not a syslog line, which has: time host program[pid]: message")

func (s *sshd) parse(line string, event *Event) error {
	head, message, ok := strings.Cut(line, ": ")
	stamp, source := cutStamp(head)
	if source == "" {
		return errNotSyslog
	}
	if err := s.readTime(stamp); err != nil {
		return err
	}
	program, pid, _ := strings.Cut(source[strings.LastIndexByte(source, ' ')+1:], "[")
	if !ok || !strings.HasPrefix(program, "sshd") {
		return errNoEvent
	}
	event.Time, event.ssh = s.time, sshLine{pid: pid, repeats: 1}
	if rest, repeated := strings.CutPrefix(message, "message repeated "); repeated {
		times, inner, _ := strings.Cut(rest, " times: [")
		n, err := strconv.Atoi(times)
		if err != nil || n < 1 || n > maxRepeats {
			return fmt.Errorf("the message is not repeated 1 to %d times: %.20q", maxRepeats, times)
		}
		event.ssh.repeats, message = n, strings.TrimSpace(strings.TrimSuffix(inner, "]"))
	}
	return readMessage(message, event)
}

func cutStamp(head string) (stamp, rest string) {
	spaces := 1
	if head != "" && head[0] > '9' {
		spaces = 3 // Jan  1 00:00:00
	}
	for i := 1; i < len(head); i++ {
		if head[i] == ' ' && head[i-1] != ' ' {
			if spaces--; spaces == 0 {
				return head[:i], head[i+1:]
			}
		}
	}
	return "", ""
}

func (s *sshd) readTime(stamp string) error {
	if stamp == s.stamp {
		return nil
	}
	at, err := time.Parse(time.Stamp, stamp)
	if err == nil {
		at = s.years.date(at, s.time)
	} else if at, err = parseTime(stamp); err != nil {
		return errNotSyslog
	}
	s.stamp, s.time = stamp, at
	return nil
}

// A user name is the client's own text, so the address is always looked for from the end.
var messages = []struct {
	start, beforeAddress string
	step                 step
}{
	{"Invalid user ", " from ", unknownUser},
	{"Failed password for ", " from ", failedPassword},
	{"Failed keyboard-interactive/pam for ", " from ", failedPrompt},
	{"Failed keyboard-interactive for ", " from ", failedPrompt},
	{"error: PAM: Authentication failure for ", " from ", pamFailure},
	{"error: maximum authentication attempts exceeded for ", " from ", gaveUp},
	{"Disconnected from authenticating user ", " ", gaveUp},
	{"Disconnected from invalid user ", " ", gaveUp},
	{"Connection closed by authenticating user ", " ", gaveUp},
	{"Connection closed by invalid user ", " ", gaveUp},
	{"Connection reset by authenticating user ", " ", gaveUp},
	{"Connection reset by invalid user ", " ", gaveUp},
	{"Disconnecting authenticating user ", " ", gaveUp},
	{"Disconnecting invalid user ", " ", gaveUp},
}

func readMessage(message string, event *Event) error {
	if rest, ok := strings.CutPrefix(message, "Accepted "); ok {
		// Here the user exists, and it is a key's id at the end that the client chose.
		_, rest, _ = strings.Cut(rest, " for ")
		event.Account, rest, _ = strings.Cut(rest, " from ")
		address, rest, _ := strings.Cut(rest, " port ")
		event.ssh.step, event.ssh.port, event.Outcome = accepted, leadingDigits(rest), decision.Success
		return parsePeer(address, event)
	}
	for _, m := range messages {
		rest, ok := strings.CutPrefix(message, m.start)
		if !ok {
			continue
		}
		if at := strings.LastIndex(rest, " port "); at >= 0 && !strings.Contains(rest[at:], " from ") {
			rest, event.ssh.port = rest[:at], leadingDigits(rest[at+len(" port "):])
		}
		rest = " " + rest // an empty name may leave one space, not two
		at := strings.LastIndex(rest, m.beforeAddress)
		if at < 0 {
			return errors.New("the message of sshd has no address")
		}
		if event.Account = rest[min(1, at):at]; strings.HasSuffix(m.start, " for ") {
			event.Account = strings.TrimPrefix(strings.TrimPrefix(event.Account, "invalid user "), "illegal user ")
		}
		event.ssh.step, event.Outcome = m.step, decision.Failure
		return parsePeer(rest[at+len(m.beforeAddress):], event)
	}
	return errNoEvent
}

func leadingDigits(text string) string {
	return text[:len(text)-len(strings.TrimLeft(text, "0123456789"))]
}
