package api

import (
	"errors"
	"regexp"
	"sync"
)

// serverPath matches from the start of a path or a URL to the end of its clause, since a path may hold spaces.
var serverPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[\s"'(=])(?:\w+:)?/(?:[^:;")\n]|:\S)+`)
})

// withoutPaths makes a message of the server's own fit for a tenant.
func withoutPaths(message string) string { return serverPath().ReplaceAllString(message, "$1[path]") }

// isFromSandbox reports an error that the sandbox's filesystem gave, whose paths are the tenant's own.
func isFromSandbox(err error) bool {
	_, ok := errors.AsType[interface {
		error
		InSandbox()
	}](err)
	return ok
}
