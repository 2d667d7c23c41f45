package follow

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// ErrStopped means that a source will yield no more, although it should.
var ErrStopped = errors.New("it has stopped")

// Journal follows one unit of systemd, through journalctl.
type Journal struct {
	*Stream
	// hasMessages stays false for a wrong name, or too few rights.
	hasMessages bool
	command     *exec.Cmd
	complaint   bytes.Buffer
	position    Position
	preamble    []Line
}

// OpenJournal goes on from a position. Without one it starts now, or at the unit's first message. The folder is optional.
func OpenJournal(unit, folder string, saved *Position, fromStart bool) (*Journal, error) {
	selection := append(unitOptions(unit), "--no-pager", "--quiet")
	if folder != "" {
		selection = append(selection, "--directory="+folder)
	}
	j := &Journal{position: Position{Time: time.Now()}}
	last, _ := exec.Command("journalctl", append(slices.Clone(selection), "--lines=1")...).Output() //nolint:gosec // each value is tied to its option
	j.hasMessages = len(last) > 0
	if saved != nil {
		j.position = *saved
	} else if fromStart {
		j.position.Time = time.Time{}
	}
	args := slices.Concat(selection, []string{"--follow", "--no-tail", "--all", "--output=json"})
	if j.position.Cursor != "" {
		args = append(args, "--after-cursor="+j.position.Cursor)
		j.preamble = linesUpTo(j.position.Cursor, unit, selection)
	} else if at := j.position.Time; !at.IsZero() {
		args = append(args, fmt.Sprintf("--since=@%d.%06d", at.Unix(), at.Nanosecond()/1000))
	}
	j.command = exec.Command("journalctl", args...) //nolint:gosec // as above
	j.command.Stderr = &j.complaint
	output, err := j.command.StdoutPipe()
	if err == nil {
		err = j.command.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("the journal needs journalctl: %w", err)
	}
	j.Stream = OpenStream(unit, output, j.position.Time.IsZero())
	return j, nil
}

// linesUpTo returns the last lines that were read before, which may tell of a connection that goes on.
func linesUpTo(cursor, unit string, selection []string) (preamble []Line) {
	args := slices.Concat(selection, []string{"--cursor=" + cursor, "--reverse", "--lines=100", "--all", "--output=json"})
	output, _ := exec.Command("journalctl", args...).Output() //nolint:gosec // each value is tied to its option
	for text := range strings.Lines(string(output)) {
		preamble = append(preamble, Line{Log: unit, Text: text, Preamble: true})
	}
	slices.Reverse(preamble)
	return preamble
}

var matches = regexp.MustCompile(`^[A-Z\d_]+=\S*(?:\s+(?:\+\s+)?[A-Z\d_]+=\S*)*$`)

// unitOptions also selects a service's instances: Debian's Postfix runs as postfix@-, and sshd behind a socket as ssh@ and a number.
// In place of a unit it takes journalctl's matches, such as "_COMM=sshd + _COMM=sshd-session".
func unitOptions(unit string) []string {
	if matches.MatchString(unit) {
		return strings.Fields(unit)
	}
	options := []string{"--unit=" + unit}
	name := strings.TrimSuffix(unit, ".service")
	if strings.ContainsAny(name, "@.*") {
		return options
	}
	// journalctl expands a pattern only at its start. The instances that come later are found by their slice.
	slice := "system-" + strings.ReplaceAll(name, "-", `\x2d`) + ".slice"
	return append(options, "--unit="+name+"@*.service", "--unit="+name+"@-.service", "--unit="+slice)
}

// Missing implements [Source].
func (j *Journal) Missing() string {
	if j.hasMessages {
		return ""
	}
	return "the journal shows nothing of this unit: check its name, and that this user is in the group systemd-journal"
}

// Read implements [Source].
func (j *Journal) Read(ctx context.Context) ([]Line, error) {
	lines, err := j.Stream.Read(ctx)
	if errors.Is(err, io.EOF) {
		exit := j.command.Wait()
		return nil, fmt.Errorf("journalctl: %w (%w): %.500s", ErrStopped, exit, bytes.TrimSpace(j.complaint.Bytes()))
	}
	for i := range lines {
		j.hasMessages = true
		record := gjson.Parse(lines[i].Text)
		j.position.Cursor = record.Get("__CURSOR").Str
		lines[i].Since = time.UnixMicro(record.Get("__REALTIME_TIMESTAMP").Int())
	}
	lines = append(j.preamble, lines...)
	j.preamble = nil
	return lines, err
}

// Position implements [Source].
func (j *Journal) Position() Position {
	position := j.position
	if position.Time.IsZero() {
		position.Time = time.Now()
	}
	return position
}

// Close implements [Source].
func (j *Journal) Close() {
	j.Stream.Close()
	_ = j.command.Process.Kill() // it may have ended already
	_ = j.command.Wait()
}
