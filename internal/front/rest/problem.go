package rest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/iplock/iplock/internal/decision"
	"github.com/iplock/iplock/internal/store"
	"github.com/iplock/iplock/policy"
)

// Problem is an error as RFC 9457 has it.
type Problem struct {
	Title      string `json:"title"`
	Status     int    `json:"status"`
	Detail     string `json:"detail"`
	Field      string `json:"field,omitempty"       jsonschema:"the field at fault"`
	RetryAfter int    `json:"retry_after,omitempty" jsonschema:"seconds to wait"`
}

func (p *Problem) Error() string { return p.Detail }

// IsUnauthorized reports whether a daemon has refused the caller's token.
func IsUnauthorized(err error) bool {
	problem, _ := errors.AsType[*Problem](err)
	return problem != nil && problem.Status == http.StatusUnauthorized
}

// WriteProblem answers with the status that the error calls for.
func WriteProblem(w http.ResponseWriter, err error) {
	p := problemOf(err)
	p.Title = http.StatusText(p.Status)
	if p.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if p.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(p.RetryAfter))
	}
	write(w, "application/problem+json", p.Status, p)
}

func problemOf(err error) Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return *p
	}
	p := Problem{Status: http.StatusInternalServerError, Detail: err.Error()}
	_, badPolicy := errors.AsType[policy.Problems](err)
	switch input, _ := errors.AsType[*decision.InputError](err); {
	case badPolicy:
		p.Status, p.Field = http.StatusUnprocessableEntity, "text"
	case input != nil:
		p.Status, p.Field = http.StatusUnprocessableEntity, input.Field
	case errors.Is(err, store.ErrUnavailable):
		p.Status = http.StatusServiceUnavailable
	case errors.Is(err, store.ErrConflict):
		p.Status = http.StatusConflict
	}
	return p
}

func bodyProblem(err error) error {
	if errors.Is(err, decision.ErrInvalid) {
		return err
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &Problem{Status: http.StatusRequestEntityTooLarge, Detail: fmt.Sprintf("the body is too large: the limit is %d bytes", tooLarge.Limit)}
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		field := mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:]
		return decision.Invalid(field, "a JSON %.40s does not fit here", mismatch.Value)
	}
	if quoted, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return decision.Invalid(fmt.Sprintf("%.60s", strings.Trim(quoted, `"`)), "this route has no such field")
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("it is empty")
	}
	return &Problem{Status: http.StatusBadRequest, Detail: "the body is not one JSON object: " + err.Error()}
}

// BearerToken returns the token of the Authorization header.
func BearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}
