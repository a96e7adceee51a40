package main

import (
	"flag"
	"fmt"
	"go/types"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const releasedAPI = "testdata/released-api.txt"

var release = flag.Bool("release", false, "add today's exported Go names to "+releasedAPI)

// Each line of the file is one exported name with its type or value. A release adds to it, and nothing is taken out.
func TestReleasedGoNamesRemain(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, "blastlab/...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("the packages do not load: %v", err)
	}
	var today []string
	for _, p := range loaded {
		if p.Name == "main" || strings.Contains(p.PkgPath, "/internal/") {
			continue
		}
		for _, name := range p.Types.Scope().Names() {
			for _, line := range describeName(p.Types.Scope().Lookup(name)) {
				today = append(today, strings.TrimPrefix(p.PkgPath, "blastlab/")+"."+line)
			}
		}
	}
	released := strings.Split(strings.TrimSpace(readDoc(t, "cmd/blastlab/"+releasedAPI)), "\n")
	for _, line := range released {
		if !slices.Contains(today, line) {
			t.Errorf("a released name was removed or changed: %s", line)
		}
	}
	if *release && !t.Failed() {
		slices.Sort(today)
		if err := os.WriteFile(releasedAPI, []byte(strings.Join(today, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// describeName lists what a program may rely on. An interface is one line, since a new method breaks its implementers.
func describeName(object types.Object) []string {
	name := object.Name()
	if !object.Exported() {
		return nil
	}
	if constant, ok := object.(*types.Const); ok {
		return []string{fmt.Sprintf("%s %s = %s", name, describeType(object.Type()), constant.Val().ExactString())}
	}
	if _, ok := object.(*types.TypeName); !ok {
		return []string{name + " " + describeType(object.Type())}
	}
	var lines []string
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, name+"."+method.Obj().Name()+" "+describeType(method.Type()))
		}
	}
	fields, isStruct := object.Type().Underlying().(*types.Struct)
	if !isStruct {
		return append(lines, name+" type "+describeType(object.Type().Underlying()))
	}
	for i := range fields.NumFields() {
		if field := fields.Field(i); field.Exported() {
			key, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ",")
			lines = append(lines, strings.TrimSuffix(name+"."+field.Name()+" "+describeType(field.Type())+" json:"+key, " json:"))
		}
	}
	if types.Comparable(object.Type()) {
		lines = append(lines, name+" is comparable")
	}
	return append(lines, name+" type struct")
}

// describeType leaves out the names of a function's parameters, which no caller depends on.
func describeType(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var list []*types.Var
		for v := range tuple.Variables() {
			list = append(list, types.NewParam(0, nil, "", v.Type()))
		}
		return types.NewTuple(list...)
	}
	plain := types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
	return types.TypeString(plain, (*types.Package).Name)
}
