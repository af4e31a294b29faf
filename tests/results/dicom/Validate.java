import com.pixelmed.validate.DicomSRValidator;

/** PixelMed's validator on many files in one run, because it takes long to start. */
class Validate {
    public static void main(String[] paths) throws Exception {
        DicomSRValidator validator = new DicomSRValidator();
        validator.setOptionCheckContentItemOrder(true);
        validator.setOptionCheckTemplateID(true);
        for (String path : paths) {
            System.out.println("File " + path);
            System.out.println(validator.validate(path));
        }
    }
}
