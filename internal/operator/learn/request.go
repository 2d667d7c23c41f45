package learn

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"

	"github.com/iplock/iplock/internal/base/payload"
)

// request is a login's request, in a form that can be sent again with other values.
type request struct {
	method, host string
	url          url.URL
	contentType  string
	body         []byte

	basicAuth    bool
	basicAccount string
}

// editor returns the value that a field is to have.
type editor func(field, value string) string

// edited returns a copy with its values edited. All else stays as it was sent, so that the gate reads both alike.
func (r request) edited(edit editor) (request, error) {
	r.url.RawQuery = editForm(r.url.RawQuery, edit)
	_, parameters, _ := mime.ParseMediaType(r.contentType) // without a type, the body is no multipart form
	var err error
	switch {
	case parameters["boundary"] != "":
		r.body, err = editMultipart(r.body, parameters["boundary"], edit)
	case len(payload.JSONMembers(r.body)) > 0:
		r.body, err = editJSON(r.body, edit)
	default:
		r.body = []byte(editForm(string(r.body), edit))
	}
	return r, err
}

// with returns the request as it would be with another account and password.
func (e *exchange) with(ctx context.Context, accountField, account, password string) (*http.Request, error) {
	edited, err := e.request.edited(func(field, value string) string {
		name := payload.Loose(field)
		if name == payload.Loose(e.passwordField) && value == standIn {
			return password
		}
		if accountField != "" && name == payload.Loose(accountField) && value == e.value(accountField) {
			return account
		}
		return value
	})
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, edited.method, edited.url.RequestURI(), bytes.NewReader(edited.body))
	if err != nil {
		return nil, err
	}
	req.Host = edited.host
	req.Header.Set("Content-Type", edited.contentType)
	for _, cookies := range e.answer.Carried {
		req.Header.Add("Cookie", cookies)
	}
	if edited.basicAuth {
		req.SetBasicAuth(account, password)
	}
	return req, nil
}

func editForm(form string, edit editor) string {
	pairs := strings.Split(form, "&")
	for i, pair := range pairs {
		name, value, hasValue := strings.Cut(pair, "=")
		if hasValue {
			value = edit(unescapeForm(name), unescapeForm(value))
			pairs[i] = name + "=" + url.QueryEscape(value)
		}
	}
	return strings.Join(pairs, "&")
}

func unescapeForm(text string) string { return payload.Unescape(strings.ReplaceAll(text, "+", " ")) }

func editMultipart(body []byte, boundary string, edit editor) ([]byte, error) {
	var edited bytes.Buffer
	writer := multipart.NewWriter(&edited)
	if err := writer.SetBoundary(boundary); err != nil {
		return nil, err
	}
	reader := multipart.NewReader(bytes.NewReader(body), boundary)
	for {
		part, err := reader.NextRawPart()
		if errors.Is(err, io.EOF) {
			err = writer.Close()
			return edited.Bytes(), err
		}
		if err != nil {
			return nil, err
		}
		if err := editPart(writer, part, edit); err != nil {
			return nil, err
		}
	}
}

func editPart(writer *multipart.Writer, part *multipart.Part, edit editor) error {
	value, err := io.ReadAll(part)
	if err != nil {
		return err
	}
	content, err := writer.CreatePart(part.Header)
	if err != nil {
		return err
	}
	_, err = io.WriteString(content, edit(part.FormName(), string(value)))
	return err
}

func editJSON(body []byte, edit editor) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\ufeff"))))
	decoder.UseNumber()
	var document any
	if err := decoder.Decode(&document); err != nil {
		return nil, err
	}
	return json.Marshal(editMember("", document, edit))
}

func editMember(path string, member any, edit editor) any {
	switch member := member.(type) {
	case map[string]any:
		for key, value := range member {
			member[key] = editMember(path+"."+key, value, edit)
		}
	case []any:
		for i, value := range member {
			member[i] = editMember(path, value, edit)
		}
	case string, json.Number:
		text := fmt.Sprint(member)
		if edited := edit(path, text); edited != text {
			return edited
		}
	}
	return member
}
