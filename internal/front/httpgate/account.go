package httpgate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"

	"github.com/iplock/iplock/policy"
)

const maxLoginBody = 128 << 10

// A login that cannot be read is refused: passing it on would be a guess that no account rule counted.
var (
	errTooLarge    = &Refusal{Status: http.StatusRequestEntityTooLarge, Message: "The login is too large: the limit is 128 KiB."}
	errUnsupported = &Refusal{Status: http.StatusUnsupportedMediaType, Message: "Send the login as an uncompressed form or JSON object, in UTF-8."}
	errMalformed   = &Refusal{Status: http.StatusBadRequest, Message: "The login cannot be read."}
	errTwice       = &Refusal{Status: http.StatusBadRequest, Message: "The login names the account more than once."}
)

var readingMethods = []string{http.MethodGet, http.MethodHead, http.MethodOptions}

// accountOf returns the account that a request tries, and whether it is a try at all.
func accountOf(r *http.Request, login *policy.Login) (account string, tries bool, refusal *Refusal) {
	if login.BasicAuth {
		return basicAccount(r)
	}
	body, refusal := peekBody(r)
	if refusal != nil {
		return "", true, refusal
	}
	accounts, _ := formValues(r.URL.RawQuery, login.AccountField) // browsers leave stray percent signs in a query
	if len(body) > 0 {
		inBody, refusal := bodyValues(r.Header, body, login.AccountField)
		if refusal != nil {
			return "", true, refusal
		}
		accounts = append(accounts, inBody...)
	}
	if len(accounts) > 1 {
		return "", true, errTwice
	}
	showsPage := len(accounts) == 0 && len(body) == 0 && slices.Contains(readingMethods, r.Method)
	return strings.Join(accounts, ""), !showsPage, nil
}

func basicAccount(r *http.Request) (account string, tries bool, refusal *Refusal) {
	lines := r.Header.Values("Authorization")
	if len(lines) > 1 {
		return "", true, errTwice
	}
	if !strings.HasPrefix(strings.ToLower(strings.Join(lines, "")), "basic") {
		return "", false, nil
	}
	account, _, ok := r.BasicAuth()
	if !ok {
		return "", true, errMalformed
	}
	return account, true, nil
}

// peekBody reads the body and leaves it whole for the application.
func peekBody(r *http.Request) ([]byte, *Refusal) {
	if r.ContentLength > maxLoginBody {
		return nil, errTooLarge
	}
	if r.Body == nil || r.Body == http.NoBody {
		return nil, nil
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxLoginBody+1))
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(body), r.Body), r.Body}
	switch {
	case err != nil:
		return nil, errMalformed
	case len(body) > maxLoginBody:
		return nil, errTooLarge
	}
	return body, nil
}

var (
	plainCharsets  = []string{"", "utf-8", "utf8", "us-ascii", "iso-8859-1"}
	plainEncodings = []string{"", "7bit", "8bit", "binary"}
)

func bodyValues(header http.Header, body []byte, field string) (values []string, refusal *Refusal) {
	kind, params, err := mime.ParseMediaType(header.Get("Content-Type"))
	if err != nil && header.Get("Content-Type") != "" || len(header.Values("Content-Type")) > 1 {
		return nil, errMalformed
	}
	if header.Get("Content-Encoding") != "" || !slices.Contains(plainCharsets, strings.ToLower(params["charset"])) {
		return nil, errUnsupported
	}
	text := bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	switch {
	case kind == "multipart/form-data":
		values, err = multipartValues(body, params["boundary"], field)
	case strings.HasSuffix(kind, "json"):
		values, err = jsonValues(text, "", field)
	case kind != "" && kind != "application/x-www-form-urlencoded" && kind != "text/plain":
		return nil, errUnsupported
	case bytes.HasPrefix(text, []byte("{")): // many applications read JSON whatever the type says
		asForm, _ := formValues(string(body), field)
		values, err = jsonValues(text, "", field)
		values = append(values, asForm...)
	case bytes.IndexByte(body, 0) >= 0: // JSON in UTF-16
		return nil, errUnsupported
	default:
		values, err = formValues(string(body), field)
	}
	if err != nil {
		return nil, errMalformed
	}
	return values, nil
}

func multipartValues(body []byte, boundary, field string) (values []string, err error) {
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("--"+boundary)) {
		return nil, errors.New("there is a preamble, which an application might read as JSON")
	}
	for parts := multipart.NewReader(bytes.NewReader(body), boundary); ; {
		part, err := parts.NextRawPart()
		if errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		if part.FormName() == "" {
			return nil, errors.New("a part has no name")
		}
		if namesField(part.FormName(), field) {
			value, err := plainValue(part)
			if err != nil {
				return nil, err
			}
			values = append(values, value)
		}
	}
}

// plainValue refuses an encoded part: some applications decode it and some do not.
func plainValue(part *multipart.Part) (string, error) {
	kind := strings.Join(part.Header.Values("Content-Type"), ",")
	encoding := strings.Join(part.Header.Values("Content-Transfer-Encoding"), ",")
	_, params, err := mime.ParseMediaType(cmp.Or(kind, "text/plain"))
	if err != nil || !slices.Contains(plainCharsets, strings.ToLower(params["charset"])) || !slices.Contains(plainEncodings, strings.ToLower(encoding)) {
		return "", errors.New("the account is encoded")
	}
	value, err := io.ReadAll(part)
	return string(value), err
}

// jsonValues walks the members one by one, since decoding into a map would hide a repeated one.
func jsonValues(object []byte, path, field string) (values []string, err error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if open, _ := decoder.Token(); open != json.Delim('{') || !json.Valid(object) {
		return nil, errors.New("not one JSON object")
	}
	for decoder.More() && err == nil {
		var value json.RawMessage
		token, _ := decoder.Token() // the text is valid
		_ = decoder.Decode(&value)
		key, _ := token.(string)
		var found []string
		if name := path + key; namesField(name, field) {
			found, err = jsonScalar(value)
		} else if value[0] == '{' && strings.HasPrefix(strings.ToLower(looseField(field)), strings.ToLower(looseField(name))+"_") {
			found, err = jsonValues(value, name+".", field)
		}
		values = append(values, found...)
	}
	return values, err
}

func jsonScalar(value json.RawMessage) ([]string, error) {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return []string{text}, nil
	}
	var number json.Number
	err := json.Unmarshal(value, &number)
	return []string{number.String()}, err
}
