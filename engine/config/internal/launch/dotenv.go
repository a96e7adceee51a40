package launch

import (
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
)

// Hidden is a variable from another file than the input. Its value must not reach a report.
type Hidden struct {
	Name, Value string
	// Line is where it was used.
	Line int
}

// DotEnv reads an env file. A variable that it takes from the environment stays
// as ${NAME}. It gives no reason for a failure, since that would quote a value.
func DotEnv(source string) (variables map[string]string, ok bool) {
	// Each line could double the one before, so only the first few may refer to another.
	const mostReferences = 16
	if strings.Count(source, "$") > mostReferences {
		source = strings.ReplaceAll(source, "$", "\x00")
	}
	defined := func(name string) bool {
		return strings.Contains("\n"+source, "\n"+name+"=") || strings.Contains(source, "export "+name+"=")
	}
	variables, err := dotenv.UnmarshalWithLookup(source, func(name string) (string, bool) { return "${" + name + "}", !defined(name) })
	for name, value := range variables {
		variables[name] = strings.ReplaceAll(value, "\x00", "$")
	}
	return variables, err == nil
}
