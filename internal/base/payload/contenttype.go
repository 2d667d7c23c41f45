package payload

import (
	"cmp"
	"mime"
	"net/http"
	"slices"
	"strings"
)

// bodyType is what a request says of its body. With no field set it is plain text, or says nothing.
type bodyType struct {
	form     bool
	json     bool
	boundary string // of a multipart form
}

var (
	plainCharsets  = []string{"", "utf-8", "utf8", "us-ascii", "iso-8859-1", "windows-1252"}
	plainEncodings = []string{"", "7bit", "8bit", "binary"}
)

func typeOf(header http.Header) (bodyType, error) {
	declared := header.Get("Content-Type")
	kind, params, err := mime.ParseMediaType(cmp.Or(declared, "text/plain"))
	if err != nil || len(header.Values("Content-Type")) > 1 {
		return bodyType{}, ErrMalformed
	}
	if isCompressed(header) || !slices.Contains(plainCharsets, strings.ToLower(params["charset"])) {
		return bodyType{}, ErrUnsupported
	}
	switch {
	case kind == "multipart/form-data":
		// PHP takes the first "boundary" anywhere in the header, even inside another parameter.
		before, _, _ := strings.Cut(strings.ToLower(declared), "boundary=")
		isFirst := strings.HasSuffix(strings.TrimRight(before, " \t"), ";") && !strings.Contains(before, "boundary") && !strings.Contains(before, `"`)
		if params["boundary"] == "" || !isFirst || strings.Contains(declared, "*") {
			return bodyType{}, ErrMalformed
		}
		return bodyType{boundary: params["boundary"]}, nil
	case kind == "application/x-www-form-urlencoded":
		return bodyType{form: true}, nil
	case strings.HasSuffix(kind, "json"):
		return bodyType{json: true}, nil
	case kind == "text/plain":
		return bodyType{}, nil
	}
	return bodyType{}, ErrUnsupported
}

func isCompressed(header http.Header) bool { return len(header.Values("Content-Encoding")) > 0 }
