package shell

import (
	"errors"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"blastlab/engine/config/internal/launch"
)

// Bounds on a script.
const (
	maxParserFrames = 1000
	maxTreeDepth    = 500
	maxSteps        = 2_000_000
	maxExpansion    = 8 << 20
)

var errTooDeep = errors.New("nested too deeply; keep only the docker run command and its variables")

// shallowReader feeds the parser, which recurses without a limit, and stops it
// once its stack is too deep. The parser reads a small buffer at a time.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	var frame [1]uintptr
	if runtime.Callers(maxParserFrames, frame[:]) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(p)
}

// command is one simple command of a script, with its words expanded.
type command struct {
	words []launch.Word
	call  *syntax.CallExpr
	// statement is where the statement that holds it starts, in its block.
	statement int
}

// script follows a script's variables to its commands, running nothing. Where
// the outcome depends on a branch, the variable becomes unknown.
type script struct {
	given     map[string]string
	variables map[string]variable
	functions map[string]*function
	commands  []command
	defaulted []string // Variables for which a default was assumed.

	statement              int
	depth, steps, expanded int
	err                    error
}

type function struct {
	body            *syntax.Stmt
	called, running bool
}

func follow(source string, given map[string]string) (*script, error) {
	file, err := syntax.NewParser().Parse(shallowReader{strings.NewReader(source)}, "")
	var fault syntax.ParseError
	switch {
	case errors.As(err, &fault):
		return nil, launch.Errorf(int(fault.Pos.Line()), "not valid shell: %s", fault.Text)
	case err != nil:
		return nil, launch.Errorf(0, "%v", err)
	}
	s := &script{given: given, variables: map[string]variable{}, functions: map[string]*function{}}
	s.block(file.Stmts)
	for _, name := range slices.Sorted(maps.Keys(s.functions)) {
		if f := s.functions[name]; !f.called {
			s.branch(func() { s.callFunction(f) })
		}
	}
	return s, s.err
}

func (s *script) block(statements []*syntax.Stmt) {
	outer := s.statement
	for _, statement := range statements {
		s.statement = int(statement.Pos().Offset())
		s.walk(statement)
	}
	s.statement = outer
}

// spend counts work, and reports whether there is any budget left.
func (s *script) spend(at syntax.Node, steps, bytes int) bool {
	s.steps += steps
	s.expanded += bytes
	if s.err == nil && (s.steps > maxSteps || s.expanded > maxExpansion) {
		s.err = launch.Errorf(int(at.Pos().Line()), "its variables or functions expand too far; keep only the docker run command and its variables")
	}
	return s.err == nil
}

func (s *script) walk(root syntax.Node) {
	syntax.Walk(root, func(n syntax.Node) bool {
		if n == nil {
			s.depth--
			return true
		}
		if s.depth > maxTreeDepth && s.err == nil {
			s.err = launch.Errorf(0, "%v", errTooDeep)
		}
		if !s.spend(root, 1, 0) {
			return false
		}
		s.depth++
		descend := s.visit(n)
		if !descend {
			s.depth--
		}
		return descend
	})
}

// visit acts on one node, and reports whether its children are still to be walked.
func (s *script) visit(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.FuncDecl:
		if n.Name != nil {
			s.functions[n.Name.Value] = &function{body: n.Body}
		}
	case *syntax.Block:
		s.block(n.Stmts)
	case *syntax.Subshell:
		s.branch(func() { s.block(n.Stmts) })
	case *syntax.IfClause:
		s.ifClause(n)
	case *syntax.CaseItem:
		s.branch(func() { s.block(n.Stmts) })
	case *syntax.WhileClause:
		s.branch(func() { s.walkAll(n.Cond); s.block(n.Do) })
	case *syntax.ForClause:
		if loop, ok := n.Loop.(*syntax.WordIter); ok {
			s.forget(loop.Name.Value)
		}
		s.branch(func() { s.block(n.Do) })
	case *syntax.BinaryCmd:
		s.walk(n.X)
		s.branch(func() { s.walk(n.Y) })
	case *syntax.DeclClause:
		for _, assignment := range n.Args {
			s.assign(assignment)
		}
		return true
	case *syntax.CallExpr:
		s.call(n)
		return true
	default:
		return true
	}
	return false
}

func (s *script) walkAll(statements []*syntax.Stmt) {
	for _, statement := range statements {
		s.walk(statement)
	}
}

func (s *script) ifClause(n *syntax.IfClause) {
	s.walkAll(n.Cond)
	s.branch(func() { s.block(n.Then) })
	if n.Else != nil {
		s.branch(func() { s.walk(n.Else) })
	}
}

func (s *script) call(n *syntax.CallExpr) {
	if len(n.Args) == 0 {
		for _, assignment := range n.Assigns {
			s.assign(assignment)
		}
		return
	}
	words := s.words(n.Args)
	if len(words) == 0 {
		return
	}
	if f := s.functions[words[0].Text]; f != nil && !f.running {
		s.callFunction(f)
	}
	if slices.Contains([]string{"read", "readarray", "mapfile", "unset", "getopts", "printf"}, words[0].Text) {
		for _, word := range words[1:] {
			if _, assigned := s.variables[word.Text]; assigned || words[0].Text == "read" {
				s.forget(word.Text)
			}
		}
	}
	s.commands = append(s.commands, command{words: words, call: n, statement: s.statement})
}

func (s *script) callFunction(f *function) {
	f.called, f.running = true, true
	s.walk(f.body)
	f.running = false
}
