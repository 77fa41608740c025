// Package server is the guest's side of the connection: it runs commands inside
// a Linux sandbox.
//
// It is linked into the guest, so it imports nothing that could need libc.
package server
