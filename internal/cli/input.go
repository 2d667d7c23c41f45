package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxUpload = 3 << 20

// openInput takes "-" for standard input.
func openInput(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	return os.Open(path)
}

// readText reads a file to send to a daemon.
func readText(cmd *cobra.Command, path string) (string, error) {
	source, err := openInput(cmd, path)
	if err != nil {
		return "", err
	}
	defer source.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxUpload+1))
	if len(text) > maxUpload {
		return "", fmt.Errorf("%s is over 3 MiB", path)
	}
	return string(text), err
}
