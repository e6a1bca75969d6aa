SwaggerUIBundle({
  url: new URL("openapi.json", location.href).href,
  dom_id: "#browser",
  deepLinking: true,
  tryItOutEnabled: true,
  defaultModelsExpandDepth: 0,
  validatorUrl: null, // the default sends the document's address to a public validator
});
