// Command iplock stops password guessing, API abuse and scanners.
package main

import (
	"os"
	_ "time/tzdata" // for calendars, on a machine or in an image without time zones

	"github.com/iplock/iplock/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
