package learn

import (
	"context"
	"errors"
	"fmt"

	"github.com/iplock/iplock/internal/front/login"
	"github.com/iplock/iplock/policy"
)

// Lesson is a login's description, and the logins that it was learned from.
type Lesson struct {
	Description policy.Login

	right  *exchange
	wrongs []*exchange
}

const (
	askForWrong = "Log in with the made-up name " + madeUpName + ", if the form has a name, and a WRONG password."
	askForRight = "Now log in to a real account with the RIGHT password."
	askForName  = "It is not yet certain which field is the account. Log out, and log in once more: " +
		"with ANOTHER name, " + madeUpName + ", if the form has a name, and a wrong password."
	askForMistake = "An unknown name may be answered differently than a wrong password. Log out, and log in once more: " +
		"to the SAME real account, with a wrong password."
)

// Learn asks the operator for logins until it can describe them.
func (r *Recorder) Learn(ctx context.Context, say func(prompt string)) (*Lesson, error) {
	if _, err := r.ask(ctx, say, askForWrong); err != nil {
		return nil, err
	}
	seen, err := r.ask(ctx, say, askForRight)
	if err != nil {
		return nil, err
	}
	wrong, right := seen.logins[0], seen.logins[1]
	if err := checkPair(wrong, right); err != nil {
		return nil, err
	}
	if _, certain := findAccount(seen.page, seen.logins); !certain {
		if seen, err = r.ask(ctx, say, askForName); err != nil {
			return nil, err
		}
	}
	lesson, err := seen.lesson()
	if err != nil || len(seen.logins) == maxLogins || !lesson.needsWrongPassword() {
		return lesson, err
	}
	if seen, err = r.ask(ctx, say, askForMistake); err != nil {
		return nil, err
	}
	lesson.wrongs = append(lesson.wrongs, seen.logins[2])
	lesson.Description, err = describe(lesson.Description.AccountField, right, lesson.wrongs)
	return lesson, err
}

func (seen recording) lesson() (*Lesson, error) {
	lesson := &Lesson{right: seen.logins[1], wrongs: []*exchange{seen.logins[0]}}
	field, certain := findAccount(seen.page, seen.logins)
	if !certain {
		return nil, errors.New("the field with the account cannot be told from the others: start again, and type " + madeUpName + " as the first name")
	}
	if elsewhere := seen.nameElsewhere(); field == "" && elsewhere != "" && !lesson.right.request.basicAuth {
		return nil, fmt.Errorf("the name (%.100q) is not sent in one body with the password, so all users would share one lock", elsewhere)
	}
	var err error
	lesson.Description, err = describe(field, lesson.right, lesson.wrongs)
	return lesson, err
}

// nameElsewhere returns a field by which a login seems to have accounts, although its body has none.
func (seen recording) nameElsewhere() string {
	for field := range seen.logins[1].request.url.Query() {
		if isNamedLikeAccount(field) {
			return field
		}
	}
	return seen.earlierName
}

// needsWrongPassword reports whether the success may only say that the account exists:
// it hands out no cookie or JSON, and the wrong login had another name.
func (l *Lesson) needsWrongPassword() bool {
	success := l.Description.Success
	isBare := !success.IsZero() && success.Cookie == "" && len(success.JSON) == 0
	return isBare && l.accountOf(l.wrongs[0]) != l.accountOf(l.right)
}

// accountOf returns the account that the engine must count a login for.
func (l *Lesson) accountOf(seen *exchange) string {
	switch {
	case l.Description.BasicAuth:
		return seen.request.basicAccount
	case l.Description.AccountField == "":
		return login.SiteAccount
	}
	return seen.value(l.Description.AccountField)
}

// Summary says what was taken for the account and the password, for the operator to check.
func (l *Lesson) Summary() string {
	d := l.Description
	switch {
	case d.BasicAuth:
		return "The account and the password are in Basic authentication."
	case d.AccountField == "":
		return fmt.Sprintf("The password is in the field %.100q. There is no account, so the whole site has one budget.", d.PasswordField)
	}
	return fmt.Sprintf("The account is in the field %.100q, where you typed %.100q. The password is in %.100q.", d.AccountField, l.accountOf(l.right), d.PasswordField)
}
