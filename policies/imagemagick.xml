<?xml version="1.0" encoding="UTF-8"?>
<!-- The security policy of ImageMagick itself. Where two rules match, the later one counts. -->
<policymap>
  <!-- Pixels stay in memory and nothing else is capped here, so that every limit is a key of imagemagick.json. -->
  <policy domain="resource" name="map" value="0"/>
  <policy domain="resource" name="disk" value="0"/>
  <!-- A job has one CPU. Jobs run side by side instead. -->
  <policy domain="resource" name="thread" value="1"/>

  <!-- No "@file" arguments, scripts, URLs, lists of files or display. -->
  <policy domain="path" rights="none" pattern="@*"/>
  <policy domain="coder" rights="none" pattern="{MSL,MVG,URL,FILE,FTP,HTTP,HTTPS,VID,X}"/>
  <policy domain="filter" rights="none" pattern="*"/>

  <!-- No other programs but the two that turn PDF, PostScript and SVG into pixels. -->
  <policy domain="delegate" rights="none" pattern="*"/>
  <policy domain="delegate" rights="execute" pattern="{gs,svg-to-png}"/>
</policymap>
