package gate

import (
	"regexp"
	"strings"
)

// DefaultDenied matches .ssh, .aws, .env and .env.* as whole names, in any
// case. It leaves alone code such as process.env and names such as .sshrc.
func DefaultDenied() []*regexp.Regexp {
	const before, after = `(?i)(?:^|[^\w.-])`, `(?:$|[^\w.-])`
	return []*regexp.Regexp{
		regexp.MustCompile(before + `(\.ssh)` + after),
		regexp.MustCompile(before + `(\.aws)` + after),
		regexp.MustCompile(before + `(\.env(?:\.[\w.-]+)?)` + after),
	}
}

// Scan is the pattern layer alone: it refuses a line that matches Scope.Denied.
// It stops `cat ~/.ssh/id_rsa` and not `cat ~/.s?h/id_rsa`; no pattern can
// foresee what a shell will make of a line. The denial quotes the pattern's
// first group if it has one, and otherwise the match.
func (s Scope) Scan(line string) error {
	if name, found := s.denied(line); found {
		return deny(DeniedPath, "the command mentions %q, a denied path", name)
	}
	return nil
}

func (s Scope) denied(text string) (match string, found bool) {
	for _, pattern := range s.Denied {
		if groups := pattern.FindStringSubmatch(text); len(groups) > 1 && groups[1] != "" {
			return groups[1], true
		} else if groups != nil {
			return strings.TrimSpace(groups[0]), true
		}
	}
	return "", false
}
