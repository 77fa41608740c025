//go:build !linux

package main

import "log"

func main() { log.Fatal("the stand-in runs only on Linux") }
