// Command container stands in for Apple's in tests, and runs its containers on Docker.
//
// It takes only flags that the real one has, prints its JSON and its errors, and has
// its habits with mounts and logs. It has no virtual machine, and must run as root.
//
// The folder $CONTAINER_APP_ROOT holds its state. A test sets it up with files there:
//
//	docker-host  the engine's address (required)
//	version      the release to play, which before 1.0.0 has the older JSON
//	down         the service is not running
//	ignore       a flag's value to ignore, as a faulty release or kernel would
//	stopping     the next delete finds its container stopping
//
// It appends each command line to `calls`, and each first process's output to `stdio.log`.
package main
