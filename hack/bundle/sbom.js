import { Contrib, Enums, Models, Serialize, Spec } from '@cyclonedx/cyclonedx-library';
import { PackageURL } from 'packageurl-js';
import parseLicense from 'spdx-expression-parse';
import { readPackageJson } from './packages.js';

const componentBuilder = new Contrib.FromNodePackageJson.Builders.ComponentBuilder(
  new Contrib.FromNodePackageJson.Factories.ExternalReferenceFactory(),
  new Contrib.License.Factories.LicenseFactory(parseLicense),
);

/**
 * Returns the content of sbom.cdx.json, which lists the packages in `packageDirectories` for vulnerability
 * scanners. The timestamp and serial number are omitted, so that the build is reproducible.
 */
export function renderSbom(packageDirectories, rootDirectory) {
  const bom = new Models.Bom();
  const application = createComponent(rootDirectory, Enums.ComponentType.Application);
  bom.metadata.component = application;
  // npm may install the same version of a package in several directories.
  const librariesByPurl = new Map(
    packageDirectories
      .map((directory) => createComponent(directory))
      .map((library) => [library.purl, library]),
  );
  for (const library of librariesByPurl.values()) {
    bom.components.add(library);
    application.dependencies.add(library.bomRef);
  }
  const serializer = new Serialize.JsonSerializer(new Serialize.JSON.Normalize.Factory(Spec.Spec1dot6));
  return `${serializer.serialize(bom, { sortLists: true, space: 2 })}\n`;
}

function createComponent(packageDirectory, componentType) {
  const component = componentBuilder.makeComponent(readPackageJson(packageDirectory), componentType);
  component.purl = new PackageURL('npm', component.group, component.name, component.version).toString();
  component.bomRef.value = component.purl;
  return component;
}
