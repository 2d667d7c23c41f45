package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/iplock/iplock/internal/logs"
)

const sniffedBytes = 1 << 20

// checkNotLog keeps a slip of the hand, such as --html access.log*, from overwriting a log.
func checkNotLog(flag, path string) error {
	if info, _ := os.Stat(path); info == nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	isLog := false
	// Any other file fails to be read, and so may a log that is cut off here.
	_, _ = logs.Read([]logs.Source{{Reader: io.LimitReader(file, sniffedBytes)}}, logs.Options{}, func(*logs.Event) { isLog = true })
	if isLog {
		return fmt.Errorf("%s %s would overwrite a log: name the file to write after %[1]s, and then the logs", flag, path)
	}
	return nil
}
