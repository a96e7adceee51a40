package labimage

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
)

// architecture is a processor that the lab has a probe for.
type architecture struct {
	machine elf.Machine
	// exitUnlessRoot is machine code for exit(geteuid() != 0). A setuid program
	// this small can be read whole, and can be made to do nothing else.
	exitUnlessRoot []byte
}

var architectures = map[string]architecture{
	"amd64": {elf.EM_X86_64, []byte{
		0xb8, 0x6b, 0x00, 0x00, 0x00, // mov   eax, 107 (geteuid)
		0x0f, 0x05, //                   syscall
		0x31, 0xff, //                   xor   edi, edi
		0x85, 0xc0, //                   test  eax, eax
		0x40, 0x0f, 0x95, 0xc7, //       setne dil
		0xb8, 0xe7, 0x00, 0x00, 0x00, // mov   eax, 231 (exit_group)
		0x0f, 0x05, //                   syscall
	}},
	"arm64": {elf.EM_AARCH64, []byte{
		0xe8, 0x15, 0x80, 0xd2, // mov  x8, 175 (geteuid)
		0x01, 0x00, 0x00, 0xd4, // svc  0
		0x1f, 0x00, 0x00, 0x71, // cmp  w0, 0
		0xe0, 0x07, 0x9f, 0x1a, // cset w0, ne
		0xc8, 0x0b, 0x80, 0xd2, // mov  x8, 94 (exit_group)
		0x01, 0x00, 0x00, 0xd4, // svc  0
	}},
}

// setuidHelper wraps the code in a static executable of one segment.
func (a architecture) setuidHelper() []byte {
	const base, headerSize, segmentSize = 0x400000, 64, 56
	size := uint64(headerSize + segmentSize + len(a.exitUnlessRoot))
	var program bytes.Buffer
	_ = binary.Write(&program, binary.LittleEndian, elf.Header64{
		Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(a.machine), Version: uint32(elf.EV_CURRENT),
		Entry: base + headerSize + segmentSize,
		Phoff: headerSize, Ehsize: headerSize, Phentsize: segmentSize, Phnum: 1,
	})
	_ = binary.Write(&program, binary.LittleEndian, elf.Prog64{
		Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X),
		Vaddr: base, Paddr: base, Filesz: size, Memsz: size, Align: 0x10000,
	})
	program.Write(a.exitUnlessRoot)
	return program.Bytes()
}
