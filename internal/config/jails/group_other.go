//go:build !unix

package jails

import "io/fs"

func groupOf(fs.FileInfo) string { return "" }
