// Weir is a durable workflow engine whose speciality is flow control.
package main

import (
	"os"

	"github.com/weir/weir/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
