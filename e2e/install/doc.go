// Package install tests each way to install Sandcastle, from a copy of the source
// that is gone before anything is run.
package install
