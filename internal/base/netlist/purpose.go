package netlist

import (
	"errors"
	"regexp"
)

// Purpose is what a list does to its addresses.
type Purpose int

// A list whose lines do not say is Unstated, and fits any use.
const (
	Unstated Purpose = iota
	Allowing
	Denying
	// Trusting is only ever a use: as the list of trusted proxies.
	Trusting
)

var (
	allowingCommand = regexp.MustCompile(`(?i)^(?:ufw )?(?:allow|permit|Require ip)\b|-j (?:ACCEPT|RETURN)`)
	denyingCommand  = regexp.MustCompile(`(?i)^(?:ufw )?(?:deny|block|drop|Require not)\b|-j (?:DROP|REJECT)`)
	allowingWord    = regexp.MustCompile(`(?i)^["' ]*(?:allow(?:ed)?|permit|(?:allow|white)_?list)["' ]*$`)
	denyingWord     = regexp.MustCompile(`(?i)^["' ]*(?:deny|denied|blocked|(?:deny|block|black)_?list)["' ]*$`)
)

// Fits returns an error if the list says the opposite of its use.
func (stated Purpose) Fits(use Purpose) error {
	switch {
	case stated == Allowing && use == Denying:
		return errors.New("its lines allow their addresses, but it is used to deny them")
	case stated == Denying && use == Allowing:
		return errors.New("its lines deny their addresses, but it is used to allow them")
	}
	return nil
}

// verdicts notes what the lines of a list say of their addresses.
type verdicts struct{ allows, denies bool }

func (v *verdicts) noteCommand(line string) {
	v.allows = v.allows || allowingCommand.MatchString(line)
	v.denies = v.denies || denyingCommand.MatchString(line)
}

// noteWord takes a cell of a row, or the JSON key over an address.
func (v *verdicts) noteWord(word string) {
	v.allows = v.allows || allowingWord.MatchString(word)
	v.denies = v.denies || denyingWord.MatchString(word)
}

func (v *verdicts) purpose() (Purpose, error) {
	switch {
	case v.allows && v.denies:
		return Unstated, errors.New("some lines allow and others deny: keep each kind in a list of its own")
	case v.allows:
		return Allowing, nil
	case v.denies:
		return Denying, nil
	}
	return Unstated, nil
}
