// Package early raises the heap's floor on import, for a program whose other packages'
// inits would bring on a collection before main.
package early

import "github.com/sandcastle-go/sandcastle/internal/heapfloor"

func init() { heapfloor.Raise() }
