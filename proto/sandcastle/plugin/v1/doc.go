// Package pluginv1 is version 1 of the protocol between Sandcastle and its
// plugins, generated from the .proto files beside it. It changes by additions
// alone. A plugin written in Go uses plugins/sdk instead.
package pluginv1
