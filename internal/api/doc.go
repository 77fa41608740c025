// Package api has no code of its own. Its tests hold the public packages to api.txt,
// the listing of all that they export.
package api
