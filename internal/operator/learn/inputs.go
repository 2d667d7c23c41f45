package learn

import (
	"bytes"
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"github.com/iplock/iplock/internal/base/payload"
)

// inputKind is what a page says of a field. If two inputs have one name, the higher kind counts.
type inputKind int

const (
	unseenInput inputKind = iota
	fixedInput            // hidden, a button or a choice
	typedInput
	passwordInput
)

// inputs are the form fields of the pages that were shown, by their names as [payload.Loose] spells them.
type inputs map[string]inputKind

const maxInputs = 1000

func (in inputs) note(page []byte) {
	tokens := html.NewTokenizer(bytes.NewReader(page))
	for tokens.Next() != html.ErrorToken && len(in) < maxInputs {
		tag := tokens.Token()
		if name := payload.Loose(attribute(tag, "name")); name != "" {
			in[name] = max(in[name], kindOf(tag))
		}
	}
}

func kindOf(tag html.Token) inputKind {
	if tag.Data == "select" || tag.Data == "button" {
		return fixedInput
	}
	if tag.Data != "input" {
		return unseenInput
	}
	switch strings.ToLower(attribute(tag, "type")) {
	case "password":
		return passwordInput
	case "", "text", "email", "tel", "number":
		return typedInput
	}
	return fixedInput
}

func attribute(tag html.Token, key string) string {
	for _, a := range tag.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}

var (
	passwordName    = regexp.MustCompile(`(pass(word|wd|wort|phrase|code)?|pwd|pw|secret|kennwort)$`)
	accountName     = regexp.MustCompile(`(user|login|account)(name|id)?$|mail(address)?$|phone(number)?$|^(log|name|uid|identifier|identity)$`)
	oneTimeCodeName = regexp.MustCompile(`captcha|otp|2fa|mfa`)
	bookkeepingName = regexp.MustCompile(`[cx]srf|token|nonce|redirect|next|return|session|submit|remember|cookie|route|server|lang|^query$|operationname|grant|client|scope`)
)

// ownName is the last part of a field's name, as [payload.Loose] spells it: of session[email], it is email.
func ownName(field string) string {
	start := strings.LastIndexAny(field, ".[") + 1
	return payload.Loose(field[start:])
}

func (in inputs) kind(field string) inputKind { return in[payload.Loose(field)] }

func (in inputs) isTyped(field string) bool { return in.kind(field) == typedInput }

func (in inputs) isPassword(field string) bool {
	name := ownName(field)
	return in.kind(field) == passwordInput || passwordName.MatchString(name) && !bookkeepingName.MatchString(name)
}

func isNamedLikeAccount(field string) bool { return accountName.MatchString(ownName(field)) }

// looksLikeAccount leaves out a hidden name: an application without accounts may have one for password managers, and ignore it.
func (in inputs) looksLikeAccount(field string) bool {
	return in.isTyped(field) || in.kind(field) == unseenInput && isNamedLikeAccount(field)
}

func (in inputs) mayBeAccount(field string) bool {
	switch {
	case in.isPassword(field), oneTimeCodeName.MatchString(ownName(field)):
		return false
	case in.isTyped(field):
		return true
	case in.kind(field) == fixedInput: // a second step may carry the name that the first asked for
		return isNamedLikeAccount(field)
	}
	return !bookkeepingName.MatchString(ownName(field))
}
