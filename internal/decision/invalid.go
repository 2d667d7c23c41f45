package decision

import (
	"errors"
	"fmt"
)

// ErrInvalid is what every [InputError] is.
var ErrInvalid = errors.New("invalid request")

// InputError is a caller's mistake. Nothing was counted.
type InputError struct {
	Field   string
	Message string
}

// Invalid returns an [InputError].
func Invalid(field, format string, args ...any) error {
	return &InputError{Field: field, Message: fmt.Sprintf(format, args...)}
}

func (e *InputError) Error() string { return e.Field + ": " + e.Message }

func (e *InputError) Unwrap() error { return ErrInvalid }
