package proxy

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"
)

// upload is the body of an HTTP/1 request on its way to the application.
//
// Go's server closes a request's body when the answer begins. If the transport reads it after that, it drops
// the application's connection and so cuts the answer off (golang/go#40747). EnableFullDuplex would prevent
// that, but the server then panics over a body that was left unread (golang/go#68560).
type upload struct {
	io.ReadCloser
	ended atomic.Bool
}

// Read leaves a body alone once it has ended. The transport always reads once more.
func (u *upload) Read(into []byte) (int, error) {
	if u.ended.Load() {
		return 0, io.EOF
	}
	n, err := u.ReadCloser.Read(into)
	u.ended.Store(errors.Is(err, io.EOF))
	return n, err
}

// keepUploadOpen makes an early answer the last of its connection, since the server then leaves the body open.
func keepUploadOpen(resp *http.Response) error {
	body, isUpload := resp.Request.Body.(*upload)
	if isUpload && !body.ended.Load() && resp.StatusCode != http.StatusSwitchingProtocols {
		resp.Header.Set("Connection", "close")
	}
	return nil
}
