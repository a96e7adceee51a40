package toolbox

import (
	"os"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// The interpreter runs "cmd &" as a goroutine, which has no pid and dies with
// the shell, and runs "exec cmd" as a child. A lab about processes needs the
// real thing, so scripts are rewritten to call these hidden commands. Text
// given to eval or source is not, and keeps the interpreter's behaviour.
const (
	hiddenPrefix  = "__sh_"
	hiddenJob     = hiddenPrefix + "job"     // SOURCE OPTIONS $0 ARG...
	hiddenReplace = hiddenPrefix + "replace" // COMMAND ARG...

	lastJobVar  = hiddenPrefix + "last_job" // stands for $!
	shellPIDVar = hiddenPrefix + "pid"      // stands for $$, which a job inherits
)

// shellEnviron adds the variables that a shell starts with but does not export.
type shellEnviron struct{ expand.Environ }

func (e shellEnviron) Get(name string) expand.Variable {
	value := e.Environ.Get(name)
	switch {
	case name == shellPIDVar:
		return expand.Variable{Set: true, Kind: expand.String, Str: strconv.Itoa(os.Getpid())}
	case name == "PATH" && !value.IsSet():
		return expand.Variable{Set: true, Kind: expand.String, Str: defaultPath}
	}
	return value
}

func (s *shell) adapt(file *syntax.File) {
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			if node.Name != nil {
				s.mu.Lock()
				s.functions[node.Name.Value] = node
				s.mu.Unlock()
			}
		case *syntax.ParamExp:
			if node.Param != nil && node.Param.Value == "!" {
				node.Param.Value, node.Short = lastJobVar, false
			} else if node.Param != nil && node.Param.Value == "$" {
				node.Param.Value, node.Short = shellPIDVar, false
			}
		case *syntax.Redirect:
			if node.Op == syntax.RdrClob { // the interpreter has no noclobber to override
				node.Op = syntax.RdrOut
			}
		case *syntax.Stmt:
			if node.Background {
				node.Background = false
				*node = syntax.Stmt{Position: node.Position, Cmd: jobCall(source(node))}
				return false
			}
		}
		return true
	})
}

func jobCall(script string) syntax.Command {
	line := hiddenJob + " " + quote(script) + ` "$(set +o)" "$0" "$@"`
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return commandOf("false")
	}
	return file.Stmts[0].Cmd
}

// markReplacements lets top-level "exec cmd", and the last command if nothing
// is left to do after it, take over the shell's process. Signals then reach
// the command itself.
func (s *shell) markReplacements(file *syntax.File, lastToo bool) {
	for i, stmt := range file.Stmts {
		call, ok := stmt.Cmd.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || stmt.Negated || needsShell(stmt) {
			continue
		}
		marker := commandOf(hiddenReplace).Args
		switch name := call.Args[0].Lit(); {
		case name == "exec" && len(call.Args) > 1:
			call.Args[0] = marker[0]
		case !lastToo || i < len(file.Stmts)-1:
		case name != "" && !interp.IsBuiltin(name) && !s.isFunction(name) && !strings.HasPrefix(name, hiddenPrefix):
			call.Args = append(marker, call.Args...)
		}
	}
}

// needsShell reports a statement whose input the shell feeds while it runs.
func needsShell(stmt *syntax.Stmt) (needed bool) {
	syntax.Walk(stmt, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ProcSubst:
			needed = true
		case *syntax.Redirect:
			needed = needed || node.Op == syntax.Hdoc || node.Op == syntax.DashHdoc || node.Op == syntax.WordHdoc
		}
		return !needed
	})
	return needed
}

func (s *shell) isFunction(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.functions[name] != nil
}

func commandOf(words ...string) *syntax.CallExpr {
	call := &syntax.CallExpr{}
	for _, word := range words {
		call.Args = append(call.Args, &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: word}}})
	}
	return call
}

func source(node syntax.Node) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, node) // a Builder does not fail
	return text.String()
}

func quote(text string) string {
	quoted, err := syntax.Quote(text, syntax.LangBash)
	if err != nil {
		return "''" // it holds a NUL, which no shell word can
	}
	return quoted
}
