#!/usr/bin/python3
"""Writes the files beside it with real programs. Run it only to change them: the tests use the committed ones.

Debian packages: libreoffice-writer, -calc and -impress, python3-docx, python3-openpyxl, python3-pil, libheif-examples,
and a font with Chinese characters.
"""
import datetime
import pathlib
import subprocess
import tempfile
import zipfile

import docx
import openpyxl
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from PIL import Image

HERE = pathlib.Path(__file__).resolve().parent
SCRATCH = tempfile.TemporaryDirectory()
TMP = pathlib.Path(SCRATCH.name)


def office(source, to, name):
    subprocess.run(["soffice", f"-env:UserInstallation=file://{TMP}/profile", "--headless", "--convert-to", to,
                    "--outdir", TMP / "out", source], check=True)
    (HERE / name).write_bytes((TMP / "out" / f"{source.stem}.{to.split(':')[0]}").read_bytes())


def flat(name, kind, body):
    """Writes a source in OpenDocument's flat XML."""
    spaces = {n: f"urn:oasis:names:tc:opendocument:xmlns:{n}:1.0" for n in "office text table style presentation".split()}
    spaces |= {n: f"urn:oasis:names:tc:opendocument:xmlns:{full}:1.0"
               for n, full in [("draw", "drawing"), ("fo", "xsl-fo-compatible"), ("svg", "svg-compatible")]}
    spaces["dc"] = "http://purl.org/dc/elements/1.1/"
    declared = " ".join(f'xmlns:{n}="{uri}"' for n, uri in spaces.items())
    (TMP / name).write_text(f'''<?xml version="1.0" encoding="UTF-8"?>
<office:document {declared} office:version="1.2" office:mimetype="application/vnd.oasis.opendocument.{kind}">
<office:automatic-styles>
<style:style style:name="b" style:family="text"><style:text-properties fo:font-weight="bold"/></style:style>
<style:style style:name="new" style:family="paragraph"><style:paragraph-properties fo:break-before="page"/></style:style>
<text:list-style style:name="l"><text:list-level-style-bullet text:level="1" text:bullet-char="•"/></text:list-style>
</office:automatic-styles>
<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document>''')
    return TMP / name


def p(text):
    return f"<text:p>{text}</text:p>"


def table(*rows):
    cells = ("".join(f"<table:table-cell>{p(c)}</table:table-cell>" for c in row) for row in rows)
    columns = "<table:table-column/>" * len(rows[0])
    return f"<table:table>{columns}{''.join(f'<table:table-row>{c}</table:table-row>' for c in cells)}</table:table>"


def note(kind, text):
    return f'<text:note text:note-class="{kind}"><text:note-citation/><text:note-body>{p(text)}</text:note-body></text:note>'


def frame(content, y, attributes=""):
    return f'<draw:frame {attributes} svg:x="1cm" svg:y="{y}cm" svg:width="12cm" svg:height="3cm">{content}</draw:frame>'


def box(text, y, attributes=""):
    return frame(f"<draw:text-box>{p(text)}</draw:text-box>", y, attributes)


SPLIT = 'The mar<text:span text:style-name="b">ma</text:span>lade is due'
WHO = "<office:change-info><dc:creator>A</dc:creator><dc:date>2024-01-01T00:00:00</dc:date></office:change-info>"
letter = flat("letter.fodt", "text", f'''<text:tracked-changes>
<text:changed-region text:id="d"><text:deletion>{WHO}{p("ninety")}</text:deletion></text:changed-region>
<text:changed-region text:id="i"><text:insertion>{WHO}</text:insertion></text:changed-region></text:tracked-changes>'''
    + p(SPLIT + note("footnote", "In jars.") + " on Friday." + note("endnote", "Or later."))
    + p('Pay <text:change text:change-id="d"/><text:change-start text:change-id="i"/>forty<text:change-end text:change-id="i"/> euros.'
        + f"<office:annotation><dc:creator>Reviewer</dc:creator>{p('Too much?')}</office:annotation>")
    + table(["Item", "Count", "Price"], ["Jar", "", "4.50"])
    + f'<text:list text:style-name="l"><text:list-item>{p("Oranges")}</text:list-item></text:list>'
    + p("你好，世界") + p("שלום עולם") + p("مرحبا بالعالم")
    + '<text:p text:style-name="new">The final office.</text:p>' + p(box("In a box", 5, 'text:anchor-type="paragraph"')))
office(letter, "docx", "writer.docx")
office(letter, "pdf", "writer.pdf")
# Only a macro can give a .docx a password.
(TMP / "profile/user/basic/Standard/Module1.xba").write_text(f'''<?xml version="1.0" encoding="UTF-8"?>
<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Module1" script:language="StarBasic">Sub Main
Dim a(1) As New com.sun.star.beans.PropertyValue
Dim e(1) As New com.sun.star.beans.NamedValue
e(0).Name = "CryptoType" : e(0).Value = "Standard" : e(1).Name = "OOXPassword" : e(1).Value = "secret"
a(0).Name = "FilterName" : a(0).Value = "MS Word 2007 XML" : a(1).Name = "EncryptionData" : a(1).Value = e()
d = StarDesktop.loadComponentFromURL("private:factory/swriter", "_blank", 0, Array())
d.storeToURL("{(HERE / "locked.docx").as_uri()}", a()) : d.close(True)
End Sub</script:module>''')
subprocess.run(["soffice", f"-env:UserInstallation=file://{TMP}/profile", "--headless", "macro:///Standard.Module1.Main"], check=True)
tiny = flat("tiny.fodt", "text", p("marmalade"))
office(tiny, "doc", "old.doc")
office(tiny, 'pdf:writer_pdf_Export:{"EncryptFile":{"type":"boolean","value":"true"},'
       '"DocumentOpenPassword":{"type":"string","value":"secret"}}', "locked.pdf")

speaker = f'''<presentation:notes>{box("Speak slowly.", 1, 'presentation:class="notes"')}</presentation:notes>'''
office(flat("talk.fodp", "presentation", f'<draw:page>{box(SPLIT, 1)}{box("你好 שלום", 5)}{speaker}</draw:page>'
            + f'<draw:page>{frame(table(["Year", "Jars"], ["2024", "12"]), 1)}</draw:page>'), "pptx", "impress.pptx")

d = docx.Document()
d.sections[0].header.paragraphs[0].text = "Draft"
d.add_heading("Recipe")
line = d.add_paragraph("Boil the marma")
line.add_run("lade").italic = True
line.add_run("\tslowly.\nThen wait.")
d.add_paragraph("Sugar", style="List Bullet")
t = d.add_table(2, 3)
t.cell(0, 0).merge(t.cell(0, 1)).text = "Wide"
t.cell(0, 2).text = "a|b"
t.cell(1, 0).text = "one"
t.cell(1, 0).add_paragraph("two")
t.cell(1, 2).add_table(1, 2).cell(0, 1).text = "inner"
d.save(HERE / "python.docx")

for name, epoch in [("python.xlsx", None), ("python1904.xlsx", CALENDAR_MAC_1904)]:
    book = openpyxl.Workbook()
    book.epoch = epoch or book.epoch
    sheet = book.active
    sheet.title = "Stock"
    sheet.append(["marmalade", None, 'a "big", jar', 0.1 + 0.2, True, 12345678901234])
    sheet.append([datetime.date(2024, 2, 29), datetime.datetime(1999, 12, 31, 23, 59, 58), datetime.time(7, 30),
                  datetime.timedelta(hours=26), 0.125, 3])
    sheet["E2"].number_format, sheet["F2"].number_format = "0.0%", '0 "days"'
    sheet["B4"], sheet["C4"], sheet["A100"] = "=F2*7", '=A1&"!"', "marmalade"
    book.create_sheet("数据").append(["你好", "שלום", "two\nlines"])
    book.create_sheet("Old").sheet_state = "hidden"
    book.save(HERE / name)
office(HERE / "python.xlsx", "xlsx", "calc.xlsx")

# As package picture's: red, green, blue and white quarters.
photo = Image.new("RGB", (96, 64), "white")
for colour, corner in [("red", (0, 0)), ("lime", (48, 0)), ("blue", (0, 32))]:
    photo.paste(colour, corner + (corner[0] + 48, corner[1] + 32))
photo.save(HERE / "scan.pdf")
exif = Image.Exif()
exif[0x112] = 6  # It must be turned clockwise.
exif[0x8769] = {0x9003: "2024:07:14 18:03:22", 0x9011: "+02:00"}
photo.save(HERE / "turned.jpg", exif=exif, quality=95)
subprocess.run(["heif-enc", "-o", HERE / "turned.heic", HERE / "turned.jpg"], check=True)
subprocess.run(["heif-enc", "--avif", "-o", HERE / "turned.avif", HERE / "turned.jpg"], check=True)

with zipfile.ZipFile(HERE / "archive.zip", "w") as z:
    for name in ["recipes/marmalade.txt", "two\nlines"]:
        z.writestr(zipfile.ZipInfo(name, (2024, 7, 14, 18, 3, 22)), "oranges")
