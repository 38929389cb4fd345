cwlVersion: v1.2
class: Workflow
requirements:
  ScatterFeatureRequirement: {}
inputs:
  pdfs: File[]
outputs:
  counts: { type: "File[]", outputSource: count/pages }
steps:
  count:
    in: { pdf: pdfs }
    scatter: pdf
    out: [pages]
    run:
      class: CommandLineTool
      requirements:
        DockerRequirement: { dockerImageId: "rex-tool-qpdf:local" }
      baseCommand: [qpdf, --show-npages]
      inputs:
        pdf: { type: File, inputBinding: { position: 1 } }
      stdout: $(inputs.pdf.basename).txt
      outputs:
        pages: stdout
