//go:build unix

package jails

import (
	"fmt"
	"io/fs"
	"syscall"
)

func groupOf(info fs.FileInfo) string {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(stat.Gid)
}
